// What every subcommand shares: its entry in the table, its exit codes and its flag handling.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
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

// For FlagSet::Flag::set: stores what `parse`, which returns a StatusOr, makes of the text.
template <typename T, typename Parse>
auto ParseInto(T* value, Parse parse) {
  return [value, parse](std::string_view text) {
    const auto parsed = parse(text);
    if (parsed.ok()) *value = *parsed;
    return parsed.status();
  };
}

// Prints "snug: <message>" to standard error and returns `exit_code`.
int Fail(std::string_view message, int exit_code = kExitFailure);
// 0 for OK; otherwise as Fail.
int ExitCode(const absl::Status& status);
// The code, or as Fail.
int ExitCode(const absl::StatusOr<int>& code);

// Checks of one flag's value. OK if `holds`, else "--<flag>=<value> <advice>".
absl::Status Require(bool holds, std::string_view flag, const absl::AlphaNum& value,
                     std::string_view advice);
// Requires a duration from a millisecond to kLongestDuration.
absl::Status RequirePositive(std::string_view flag, absl::Duration value);
// Requires a finite number that is not negative.
absl::Status RequireAmount(std::string_view flag, double value);

}  // namespace vpa::cli
