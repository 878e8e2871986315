// The subcommands, which main.cc lists.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace vpa::cli {

Command ServeCommand();
Command PlanCommand();
Command VerifyCommand();
Command StatusCommand();
Command ExplainCommand();
Command ReportCommand();
Command DoctorCommand();
Command BacktestCommand();
Command RecommendCommand();
Command ExportCommand();
Command CapacityCommand();
std::vector<Command> MachineSetsCommands();
std::vector<Command> AutoscalerCommands();
std::vector<Command> PoolCommands();
Command CompletionCommand();

// The shells' completion scripts only pass the command line to this one.
inline constexpr std::string_view kCompleteCommand = "__complete";

// What could stand for the last of `words`, which follow the program's name. As kubectl expects of
// a plugin: a line for each candidate, with any description after a tab, and then ":0" if a file's
// name would do, or else ":4". Namespaces and VPAs are looked up in the cluster.
std::string Complete(std::span<const Command> commands, std::span<const std::string> words);

}  // namespace vpa::cli
