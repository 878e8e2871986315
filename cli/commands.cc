#include "cli/commands.h"

#include "cli/backtest.h"
#include "cli/serve.h"

namespace vpa::cli {

std::vector<Command> Commands() {
  return {
      ServeCommand(),
      BacktestCommand(),
  };
}

}  // namespace vpa::cli
