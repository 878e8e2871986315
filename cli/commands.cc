#include "cli/commands.h"

#include "cli/backtest.h"
#include "cli/completion.h"
#include "cli/doctor/command.h"
#include "cli/export.h"
#include "cli/fleet/commands.h"
#include "cli/recommend.h"
#include "cli/serve.h"

namespace vpa::cli {

std::vector<Command> Commands() {
  return {
      ServeCommand(),    StatusCommand(),    ExplainCommand(), ReportCommand(),     DoctorCommand(),
      BacktestCommand(), RecommendCommand(), ExportCommand(),  CompletionCommand(),
  };
}

}  // namespace vpa::cli
