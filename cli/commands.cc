#include "cli/commands.h"

#include "cli/backtest.h"
#include "cli/export.h"
#include "cli/recommend.h"
#include "cli/serve.h"

namespace vpa::cli {

std::vector<Command> Commands() {
  return {
      ServeCommand(),
      BacktestCommand(),
      RecommendCommand(),
      ExportCommand(),
  };
}

}  // namespace vpa::cli
