// What every subcommand shares: its entry in the table, its exit codes and its flag handling.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/flags.h"

namespace vpa::cli {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;     // an unknown flag, a malformed value or a missing argument
inline constexpr int kExitFindings = 3;  // the command worked, and found what it checks for

// Runs a command whose flags have been parsed, given the other arguments. Returns the exit code.
using Action = std::function<int(const std::vector<std::string>& arguments)>;

struct Command {
  std::string_view name;   // one word, or two: "pool edit"
  std::string_view usage;  // what follows the name: "--trace FILE [flags]"
  std::string_view summary;
  std::string_view details;  // more for --help, such as examples; may be empty
  // Adds the command's flags. The action owns the variables that they write to.
  Action (*define)(FlagSet& flags);
};

// Parses `args`, which follow the command's name, and prints help or runs it.
int Run(const Command& command, std::span<const std::string> args,
        std::string_view program = "snug");

// For another command's line: sets those of `flags` that it has, and passes over all else.
void ParseKnown(FlagSet& flags, std::span<const std::string> args);

// Prints "snug: <message>" to standard error and returns `exit_code`.
int Fail(std::string_view message, int exit_code = kExitFailure);
// 0 for OK; otherwise as Fail.
int ExitCode(const absl::Status& status);
// The code, or as Fail.
int ExitCode(const absl::StatusOr<int>& code);

}  // namespace vpa::cli
