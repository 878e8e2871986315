// Made-up workloads on which the adaptive policy must be no less safe than classic.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backtest/backtest.h"
#include "usage/trace.h"

namespace vpa::bench {

// One workload for each shape, at seeded levels and hours: six weeks from a Monday, a sample every
// five minutes.
usage::Trace MakeShapes(uint64_t seed);

// Scores the last three of those weeks.
backtest::Options ShapeOptions(backtest::Options options);

// A line for each shape on which adaptive has more overrun days than classic, is short of CPU for
// over 1% more of the time, reserves over 10% more, or resizes over 2.5 times a day. The last
// contender of each result counts.
std::vector<std::string> FindLosses(const backtest::Result& classic,
                                    const backtest::Result& adaptive);

}  // namespace vpa::bench
