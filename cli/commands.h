// The table of subcommands.
#pragma once

#include <vector>

#include "cli/command.h"

namespace vpa::cli {

Command ServeCommand();
Command StatusCommand();
Command ExplainCommand();
Command ReportCommand();
Command DoctorCommand();
Command BacktestCommand();
Command RecommendCommand();
Command ExportCommand();
Command CapacityCommand();

// All of them, in the order that help lists them.
std::vector<Command> Commands();

}  // namespace vpa::cli
