#include "cli/command.h"

#include "absl/strings/str_format.h"

namespace vpa::cli {

int Run(const Command& command, std::span<const std::string> args) {
  FlagSet flags;
  const Action action = command.define(flags);
  const absl::StatusOr<std::vector<std::string>> arguments = flags.Parse(args);
  if (!arguments.ok()) return Fail(arguments.status().message(), kExitUsage);
  if (!flags.help_requested()) return action(*arguments);
  absl::PrintF("%s\n\nUsage: snug %s%s%s\n", command.summary, command.name,
               command.name.empty() ? "" : " ", command.usage);
  if (!command.details.empty()) absl::PrintF("\n%s\n", command.details);
  absl::PrintF("%s", flags.Help());
  return 0;
}

int Fail(std::string_view message, int exit_code) {
  absl::FPrintF(stderr, "snug: %s\n", message);
  return exit_code;
}

int ExitCode(const absl::Status& status) { return status.ok() ? 0 : Fail(status.message()); }

}  // namespace vpa::cli
