// A backtest's result for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "backtest/backtest.h"
#include "cli/figures.h"
#include "report/page.h"

namespace vpa::cli {

// A table of the workloads, then one of the totals.
std::string BacktestTable(const backtest::Result& result);
std::string BacktestJson(const backtest::Result& result);
// What the figures leave out, in sentences.
std::vector<std::string> BacktestCaveats(const backtest::Result& result);

// For Options::timeline_points.
inline constexpr int kTimelinePoints = 600;

// The more containers there are, the coarser their timelines, which bounds the page's size.
report::Page BacktestPage(const backtest::Result& result, const Prices& prices);

}  // namespace vpa::cli
