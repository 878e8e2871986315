// Shell completion. The scripts only pass the command line to `snug __complete`.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/command.h"

namespace vpa::cli {

inline constexpr std::string_view kCompleteCommand = "__complete";

// `snug completion`, which prints a shell's script.
Command CompletionCommand();

// What could stand for the last of `words`, which follow the program's name. As kubectl expects of
// a plugin: a line for each candidate, with any description after a tab, and then ":0" if a file's
// name would do, or else ":4". Namespaces and VPAs are looked up in the cluster.
std::string Complete(std::span<const Command> commands, std::span<const std::string> words);

}  // namespace vpa::cli
