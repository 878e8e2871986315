// A backtest's result as an HTML page.
#pragma once

#include "backtest/backtest.h"
#include "cli/prices.h"
#include "report/page.h"

namespace vpa::cli {

// For Options::timeline_points.
inline constexpr int kTimelinePoints = 600;

// The more containers there are, the coarser their timelines, which bounds the page's size.
report::Page BacktestPage(const backtest::Result& result, const Prices& prices);

}  // namespace vpa::cli
