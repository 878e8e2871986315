#include "cli/command.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "histogram/instant.h"

namespace vpa::cli {

int Run(const Command& command, std::span<const std::string> args, std::string_view program) {
  FlagSet flags;
  const Action action = command.define(flags);
  const absl::StatusOr<std::vector<std::string>> arguments = flags.Parse(args);
  if (!arguments.ok()) return Fail(arguments.status().message(), kExitUsage);
  if (!flags.help_requested()) return action(*arguments);
  absl::PrintF("%s\n\nUsage: %s %s%s%s\n", command.summary, program, command.name,
               command.name.empty() ? "" : " ", command.usage);
  if (!command.details.empty()) absl::PrintF("\n%s\n", command.details);
  absl::PrintF("%s", flags.Help());
  return 0;
}

void ParseKnown(FlagSet& flags, std::span<const std::string> args) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (flags.Parse(args.subspan(i, 1)).ok() || i + 1 == args.size()) continue;
    if (flags.Parse(args.subspan(i, 2)).ok()) ++i;  // the second was its value
  }
}

int Fail(std::string_view message, int exit_code) {
  absl::FPrintF(stderr, "snug: %s\n", message);
  return exit_code;
}

int ExitCode(const absl::Status& status) { return status.ok() ? 0 : Fail(status.message()); }

int ExitCode(const absl::StatusOr<int>& code) {
  return code.ok() ? *code : ExitCode(code.status());
}

absl::Status Require(bool holds, std::string_view flag, const absl::AlphaNum& value,
                     std::string_view advice) {
  if (holds) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("--", flag, "=", value, " ", advice));
}

absl::Status RequirePositive(std::string_view flag, absl::Duration value) {
  return Require(value >= absl::Milliseconds(1) && value <= kLongestDuration, flag,
                 absl::FormatDuration(value), "must be from 1ms to 20 years");
}

absl::Status RequireAmount(std::string_view flag, double value) {
  return Require(std::isfinite(value) && value >= 0, flag, value, "must be 0 or more");
}

}  // namespace vpa::cli
