// The capacity analysis as a part of the HTML report.
#pragma once

#include "capacity/analysis.h"
#include "report/page.h"

namespace vpa::cli {

report::Section CapacitySection(const capacity::Analysis& analysis);

}  // namespace vpa::cli
