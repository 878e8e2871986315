// The bill in words, rows and figures, for capacity, plan and report.
#pragma once

#include <string>
#include <vector>

#include "capacity/bill.h"
#include "report/page.h"

namespace vpa::cli {

// Sentences: what goes and what that saves, and what other instance types would.
std::vector<std::string> ShowSaving(const capacity::Bill& bill);
// A sentence that says where the prices come from.
std::string ShowPriceSources(const capacity::Bill& bill);
// A header, a row for each pool, and one for all if there are several.
std::vector<std::vector<std::string>> BillRows(const capacity::Bill& bill);
// A line for each pool that has one.
std::vector<std::string> ShowMixes(const capacity::Bill& bill);
// A line for each.
std::vector<std::string> ShowSuggestions(const capacity::Bill& bill);

// The money from nodes that go.
report::Figure NodeSavingFigure(const capacity::Bill& bill);
report::Section BillSection(const capacity::Bill& bill);

}  // namespace vpa::cli
