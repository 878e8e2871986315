// With flags alone, `snug` is the recommender, so that upstream's pod spec runs it.
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "cli/serve.h"

namespace vpa::cli {
namespace {

std::vector<std::string> Words(const Command& command) { return absl::StrSplit(command.name, ' '); }

// A line for each command whose name starts with `prefix`.
std::string ListCommands(const std::vector<Command>& commands, std::string_view prefix) {
  std::string list;
  for (const Command& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    absl::StrAppendFormat(&list, "\n  %-20s %s", command.name, command.summary);
  }
  return list;
}

int Main(std::vector<std::string> args) {
  if (!args.empty() && args[0] == "help") {
    args.erase(args.begin());
    args.emplace_back("--help");
  }
  const std::vector<Command> commands = Commands();
  for (const Command& command : commands) {
    const std::vector<std::string> words = Words(command);
    if (args.size() >= words.size() && std::equal(words.begin(), words.end(), args.begin())) {
      return Run(command, std::span(args).subspan(words.size()));
    }
  }
  if (const std::string family = args.empty() ? "" : ListCommands(commands, args[0] + " ");
      !family.empty()) {
    if (args.back() != "--help" && args.back() != "-h") {
      return Fail(args[0] + " needs one of these:" + family, kExitUsage);
    }
    absl::PrintF("Commands:%s\n", family);
    return 0;
  }

  const std::string details = "Commands, each with its own --help:" + ListCommands(commands, "");
  return Run(
      {.usage = "[flags]        run the recommender\n       snug COMMAND [flags]",
       .summary = "Snug recommends CPU and memory requests for VerticalPodAutoscaler objects.",
       .details = details,
       .define = ServeCommand().define},
      args);
}

}  // namespace
}  // namespace vpa::cli

int main(int argc, char** argv) { return vpa::cli::Main({argv + std::min(argc, 1), argv + argc}); }
