#include "cli/commands.h"

#include "cli/backtest.h"
#include "cli/capacity.h"
#include "cli/completion.h"
#include "cli/doctor/command.h"
#include "cli/export.h"
#include "cli/fleet/commands.h"
#include "cli/openshift.h"
#include "cli/recommend.h"
#include "cli/serve.h"

namespace vpa::cli {

std::vector<Command> Commands() {
  return {
      ServeCommand(),
      StatusCommand(),
      ExplainCommand(),
      ReportCommand(),
      DoctorCommand(),
      BacktestCommand(),
      RecommendCommand(),
      ExportCommand(),
      CapacityCommand(),
      MachineSetsCheckCommand(),
      MachineSetsSyncCommand(),
      AutoscalerDescribeCommand(),
      AutoscalerCreateCommand(),
      AutoscalerEditCommand(),
      AutoscalerDeleteCommand(),
      PoolListCommand(),
      PoolCreateCommand(),
      PoolEditCommand(),
      CompletionCommand(),
  };
}

}  // namespace vpa::cli
