// With flags alone, `snug` is the recommender, so that upstream's pod spec runs it.
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/edit_distance.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "cli/kubectl.h"
#include "cli/terminal.h"

namespace vpa::cli {
namespace {

// In the order that help lists them.
std::vector<Command> Commands() {
  std::vector<Command> commands = {ServeCommand(),  PlanCommand(),     VerifyCommand(),
                                   StatusCommand(), ExplainCommand(),  ReportCommand(),
                                   DoctorCommand(), BacktestCommand(), RecommendCommand(),
                                   ExportCommand(), CapacityCommand()};
  for (const auto& family : {MachineSetsCommands(), AutoscalerCommands(), PoolCommands()}) {
    commands.insert(commands.end(), family.begin(), family.end());
  }
  commands.push_back(CompletionCommand());
  return commands;
}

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

// Turns `-n shop status` into `status -n shop`, since kubectl takes both. Left as it is,
// `--kubeconfig FILE status` would start a recommender.
void BringCommandForward(const std::vector<Command>& commands, std::vector<std::string>& args) {
  KubectlFlags unused;
  FlagSet flags;
  unused.Add(flags, KubectlFlags::Scope::kNamespaces);
  for (auto word = args.begin(); word != args.end(); ++word) {
    const auto named = [&](const Command& command) { return Words(command).front() == *word; };
    if (std::ranges::none_of(commands, named)) continue;
    const auto others = flags.Parse({args.begin(), word});
    if (!others.ok() || !others->empty()) continue;
    const bool two_words = !ListCommands(commands, *word + " ").empty() && word + 1 != args.end();
    std::rotate(args.begin(), word, word + (two_words ? 2 : 1));
    return;
  }
}

int RefuseUnknown(const std::vector<Command>& commands, std::string_view typed) {
  std::string fix = "the commands are:" + ListCommands(commands, "");
  size_t nearest = 3;
  for (const Command& command : commands) {
    const std::string word = Words(command).front();
    if (const size_t distance = EditDistance(typed.substr(0, 100), word); distance < nearest) {
      nearest = distance;
      fix = absl::StrCat("did you mean ", word, "?");
    }
  }
  return Fail(absl::StrCat("unknown command ", Quoted(typed), "; ", fix), kExitUsage);
}

// `file` is the name that the program was started by.
int Main(std::string_view file, std::vector<std::string> args) {
  const std::vector<Command> commands = Commands();
  if (file == "kubectl_complete-snug") args.emplace(args.begin(), kCompleteCommand);
  if (!args.empty() && args[0] == kCompleteCommand) {
    return ExitCode(Print(Complete(commands, std::span(args).subspan(1))));
  }
  const bool is_plugin = file == "kubectl-snug";
  BringCommandForward(commands, args);
  if (!args.empty() && args[0] == "version") args = {"serve", "--version"};
  if (!args.empty() && args[0] == "help") {
    args.erase(args.begin());
    args.emplace_back("--help");
  }
  for (const Command& command : commands) {
    const std::vector<std::string> words = Words(command);
    if (args.size() >= words.size() && std::equal(words.begin(), words.end(), args.begin())) {
      return Run(command, std::span(args).subspan(words.size()),
                 is_plugin ? "kubectl snug" : "snug");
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
  if (is_plugin) {  // where nobody means to start a recommender
    if (!args.empty() && args[0] != "--help" && args[0] != "-h") {
      return RefuseUnknown(commands, args[0]);
    }
    return ExitCode(Print(absl::StrCat("Usage: kubectl snug COMMAND [flags]\n\n", details, "\n")));
  }
  // Upstream ignores stray words, and a pod spec may repeat its program's name. But a person's
  // slip must not start a second recommender.
  if (file != "recommender" && !args.empty() && !args[0].empty() && !args[0].starts_with('-') &&
      !args[0].ends_with("recommender")) {
    return RefuseUnknown(commands, args[0]);
  }
  return Run(
      {.usage = "[flags]        run the recommender\n       snug COMMAND [flags]",
       .summary = "Snug recommends CPU and memory requests for VerticalPodAutoscaler objects.",
       .details = details,
       .define = ServeCommand().define},
      args);
}

}  // namespace
}  // namespace vpa::cli

int main(int argc, char** argv) {
  const std::string_view path = argc > 0 ? argv[0] : "";
  return vpa::cli::Main(path.substr(path.rfind('/') + 1), {argv + std::min(argc, 1), argv + argc});
}
