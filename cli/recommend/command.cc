#include "cli/commands.h"

#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backtest/proposal.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/engine_flags.h"
#include "cli/progress.h"
#include "cli/recommend/output.h"
#include "cli/terminal.h"
#include "cli/usage_source.h"
#include "cli/vpa_file.h"

namespace vpa::cli {
namespace {

struct Arguments {
  UsageSource source;
  VpaFile vpas;
  engine::Options options;
  std::string format;
  std::string workload;
};

std::string Format(const std::vector<backtest::Proposal>& proposals, std::string_view format,
                   Progress& progress) {
  if (format == "table") return ProposalsTable(proposals);
  if (format == "json") return ProposalsJson(proposals);
  std::string lines;
  for (const backtest::Proposal& proposal : proposals) {
    if (CanPatch(proposal)) {
      absl::StrAppend(&lines, format == "patch" ? Patch(proposal) : KubectlCommand(proposal), "\n");
    } else {
      progress.Warn(
          Printable(absl::StrCat("no patch for ", proposal.kind, " ", proposal.ns, "/",
                                 proposal.name, "; set its requests where it is defined")));
    }
  }
  return lines;
}

absl::Status Recommend(Arguments& arguments) {
  RETURN_IF_ERROR(arguments.vpas.Load(arguments.options));
  Progress progress(arguments.source.quiet());
  std::vector<backtest::Proposal> proposals;
  absl::Status loaded = arguments.source.Load(progress, [&](const usage::Trace& trace) {
    for (const usage::WorkloadTrace& workload : trace.workloads) {
      if (!arguments.workload.empty() && workload.name != arguments.workload) continue;
      proposals.push_back(
          backtest::Propose(workload, arguments.options, arguments.vpas.For(workload)));
    }
  });
  progress.Clear();
  if (!arguments.source.IsUsable(loaded)) return loaded;
  if (proposals.empty()) {
    return absl::NotFoundError(absl::StrCat("the history has no workload ",
                                            Quoted(arguments.workload),
                                            "; leave out --workload to see them all"));
  }
  RETURN_IF_ERROR(Print(Format(proposals, arguments.format, progress)));
  return loaded;
}

Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"table", "json", "patch", "kubectl"});
  flags.Add("workload", &arguments->workload, "Only workloads of this name.");
  arguments->vpas.AddFlag(flags);
  arguments->source.AddFlags(flags);
  AddEngineFlags(flags, arguments->options);
  return [arguments](const std::vector<std::string>& extra) {
    absl::Status status = arguments->source.Validate(extra);
    status.Update(ValidateEngineFlags(arguments->options));
    return status.ok() ? ExitCode(Recommend(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command RecommendCommand() {
  return {.name = "recommend",
          .usage = "(--prometheus-address URL | --trace FILE) [-n NAMESPACE] [flags]",
          .summary = "Print requests from past usage, with no VPA and nothing installed.",
          .details =
              "-o patch prints a line for each workload, to give to `kubectl patch -p`.\n"
              "-o kubectl prints the whole commands. Nothing is changed until you run them.",
          .define = Define};
}

}  // namespace vpa::cli
