// The capacity analysis for a terminal.
#pragma once

#include <string>

#include "capacity/analysis.h"

namespace vpa::cli {

// `wide` adds where each pod would move.
std::string CapacityText(const capacity::Analysis& analysis, bool wide);

}  // namespace vpa::cli
