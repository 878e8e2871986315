// The capacity analysis, for people.
#pragma once

#include <string>

#include "capacity/analysis.h"
#include "report/page.h"

namespace vpa::cli {

// For a terminal. `wide` adds each step, in order.
std::string CapacityText(const capacity::Analysis& analysis, bool wide);

// As a part of an HTML page.
report::Section CapacitySection(const capacity::Analysis& analysis);

}  // namespace vpa::cli
