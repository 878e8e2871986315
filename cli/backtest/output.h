// A backtest's result for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "backtest/backtest.h"

namespace vpa::cli {

// Each workload, and then the totals, where the eye lands.
std::string BacktestTable(const backtest::Result& result);
std::string BacktestJson(const backtest::Result& result);
// What the figures leave out, in sentences.
std::vector<std::string> BacktestCaveats(const backtest::Result& result);

}  // namespace vpa::cli
