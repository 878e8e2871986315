#include "cli/commands.h"

#include "cli/capacity/command.h"
#include "cli/completion.h"
#include "cli/doctor/command.h"
#include "cli/fleet/commands.h"
#include "cli/openshift/openshift.h"
#include "cli/past/backtest.h"
#include "cli/past/export.h"
#include "cli/past/recommend.h"
#include "cli/serve/command.h"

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
