// A backtest's result for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "backtest/backtest.h"

namespace vpa::cli {

// A table of the workloads, then one of the totals.
std::string BacktestTable(const backtest::Result& result);
std::string BacktestJson(const backtest::Result& result);
// What the figures leave out, in sentences.
std::vector<std::string> BacktestCaveats(const backtest::Result& result);

}  // namespace vpa::cli
