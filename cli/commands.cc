#include "cli/commands.h"

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/openshift/openshift.h"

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
