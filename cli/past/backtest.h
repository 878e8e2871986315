// `snug backtest`: how each policy would have done on past usage.
#pragma once

#include "cli/command.h"

namespace vpa::cli {

Command BacktestCommand();

}  // namespace vpa::cli
