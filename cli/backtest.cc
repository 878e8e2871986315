#include "cli/backtest.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "backtest/backtest.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/backtest_output.h"
#include "cli/engine_flags.h"
#include "cli/history_source.h"
#include "cli/terminal.h"

namespace vpa::cli {
namespace {

constexpr unsigned kMaxThreads = 8;

struct Arguments {
  HistorySource source;
  backtest::Options options;
  std::string emit;
  std::string format;
};

absl::Status Validate(const Arguments& arguments, const std::vector<std::string>& extra) {
  RETURN_IF_ERROR(arguments.source.Validate(extra));
  RETURN_IF_ERROR(Require(!arguments.source.Reads(arguments.emit), "emit",
                          Printable(arguments.emit), "would replace the trace; name another file"));
  RETURN_IF_ERROR(RequirePositive("warm-up", arguments.options.warm_up));
  return ValidateEngineFlags(arguments.options.model, arguments.options.policy);
}

absl::Status Backtest(const Arguments& arguments) {
  backtest::Options options = arguments.options;
  std::unique_ptr<OutputFile> emitted;
  if (!arguments.emit.empty()) {
    ASSIGN_OR_RETURN(emitted, OutputFile::Create(arguments.emit));
    options.emit = [&](std::string_view csv) { emitted->Write(csv); };
  }
  Progress progress(arguments.source.quiet());
  options.threads =
      static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads));
  if (arguments.source.is_file()) {
    options.progress = [&](double fraction) { progress.Update("Replaying", fraction); };
  }
  backtest::Backtest backtest(options);
  const absl::Status loaded =
      arguments.source.Load(progress, [&](const history::Trace& trace) { backtest.Add(trace); });
  progress.Clear();
  if (!arguments.source.IsUsable(loaded)) return loaded;
  const backtest::Result result = std::move(backtest).Finish();
  if (emitted && loaded.ok()) RETURN_IF_ERROR(emitted->Commit());
  if (arguments.emit == "-") return loaded;
  RETURN_IF_ERROR(Print(arguments.format == "json" ? BacktestJson(result) : BacktestTable(result)));
  return loaded;
}

Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  backtest::Options& options = arguments->options;
  AddOutputFlag(flags, &arguments->format, {"table", "json"});
  flags
      .Add("emit", &arguments->emit,
           "Write every recommendation of --policy to this CSV file; - is standard output.")
      .type = "FILE";
  flags.Add("warm-up", &options.warm_up, "The start of each container's history is not scored.");
  flags.Add("in-place", &options.settings.in_place,
            "Recommend as for VPAs whose mode resizes pods in place.");
  arguments->source.AddFlags(flags);
  AddEngineFlags(flags, options.model, options.policy);
  return [arguments, &flags](const std::vector<std::string>& extra) {
    if (const absl::Status status = Validate(*arguments, extra); !status.ok()) {
      return Fail(status.message(), kExitUsage);
    }
    if (flags.Given("policy")) arguments->options.policies = {arguments->options.policy.policy};
    return ExitCode(Backtest(*arguments));
  };
}

}  // namespace

Command BacktestCommand() {
  return {
      .name = "backtest",
      .usage = "(--trace FILE | --prometheus-address URL) [--policy NAME] [--emit FILE] [flags]",
      .summary = "Compare today's requests and the policies on past usage.",
      .details = "Without --policy, every policy is compared and --emit writes classic's.",
      .define = Define};
}

}  // namespace vpa::cli
