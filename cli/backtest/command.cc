#include "cli/commands.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "backtest/backtest.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/backtest/output.h"
#include "cli/command.h"
#include "cli/engine_flags.h"
#include "cli/hpa_file.h"
#include "cli/terminal.h"
#include "cli/usage_source.h"
#include "cli/vpa_file.h"

namespace vpa::cli {
namespace {

constexpr unsigned kMaxThreads = 8;

struct Arguments {
  UsageSource source;
  VpaFile vpas;
  HpaFile hpas;
  bool in_place = false;
  backtest::Options options;
  std::string emit;
  std::string html;
  Prices prices;
  std::string format;
};

absl::Status Validate(const Arguments& arguments, const std::vector<std::string>& extra) {
  RETURN_IF_ERROR(arguments.source.Validate(extra));
  for (const auto& [flag, path] : {std::pair("emit", arguments.emit), {"html", arguments.html}}) {
    RETURN_IF_ERROR(Require(!arguments.source.Reads(path), flag, Printable(path),
                            "would replace the trace; name another file"));
  }
  RETURN_IF_ERROR(Require(arguments.html.empty() || arguments.html != arguments.emit, "html",
                          Printable(arguments.html), "is also --emit's; name another file"));
  RETURN_IF_ERROR(Require(!arguments.html.starts_with("--"), "html", Printable(arguments.html),
                          "looks like a flag; name the file, as in --html report.html"));
  RETURN_IF_ERROR(ValidatePrices(arguments.prices));
  if (arguments.options.warm_up != absl::ZeroDuration()) {
    RETURN_IF_ERROR(RequirePositive("warm-up", arguments.options.warm_up));
  }
  return ValidateEngineFlags(arguments.options.engine);
}

absl::Status Backtest(Arguments& arguments) {
  backtest::Options& options = arguments.options;
  RETURN_IF_ERROR(arguments.vpas.Load(options.engine));
  RETURN_IF_ERROR(arguments.hpas.Load());
  arguments.source.WantHpas();
  options.settings = [&](const usage::WorkloadTrace& workload) {
    const engine::Settings* own = arguments.vpas.Find(workload);
    engine::Settings settings = own != nullptr ? *own : engine::Settings{.size_sidecars = true};
    if (arguments.in_place) settings.update_mode = engine::UpdateMode::kInPlace;
    return settings;
  };
  std::unique_ptr<OutputFile> emitted;
  if (!arguments.emit.empty()) {
    ASSIGN_OR_RETURN(emitted, OutputFile::Create(arguments.emit));
    options.emit = [&](std::string_view csv) { emitted->Write(csv); };
  }
  std::unique_ptr<OutputFile> page;
  if (!arguments.html.empty()) {
    ASSIGN_OR_RETURN(page, OutputFile::Create(arguments.html));
    options.timeline_points = kTimelinePoints;
  }
  Progress progress(arguments.source.quiet());
  options.threads =
      static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads));
  if (arguments.source.is_file()) {
    options.progress = [&](double fraction) { progress.Update("Replaying", fraction); };
  }
  backtest::Backtest backtest(options);
  absl::Status loaded = arguments.source.Load(progress, [&](usage::Trace trace) {
    arguments.hpas.ApplyTo(trace);
    backtest.Add(trace);
  });
  if (!arguments.source.IsUsable(loaded)) return loaded;
  arguments.hpas.WarnIfUnused();
  const backtest::Result result = std::move(backtest).Finish();
  if (emitted && loaded.ok()) RETURN_IF_ERROR(emitted->Commit());
  if (page) {
    report::Page content = BacktestPage(result, arguments.prices);
    if (!loaded.ok())
      content.notes.emplace_back("Some namespaces could not be read, and are left out.");
    page->Write(report::RenderHtml(content));
    RETURN_IF_ERROR(page->Commit());
  }
  if (arguments.emit == "-" || arguments.html == "-") return loaded;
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
  flags.Add("html", &arguments->html, "Also write the result, with charts, as this page.").type =
      "FILE";
  AddPriceFlags(flags, arguments->prices);
  flags.Add("warm-up", &options.warm_up, "The start of each container's history is not scored.");
  flags.Add("in-place", &arguments->in_place,
            "Recommend as for VPAs whose mode resizes pods in place.");
  flags.Add("with-hpas", &options.with_hpas, "Recommend as the service does with this flag.");
  arguments->vpas.AddFlag(flags);
  arguments->hpas.AddFlag(flags);
  arguments->source.AddFlags(flags);
  AddEngineFlags(flags, options.engine);
  return [arguments, &flags](const std::vector<std::string>& extra) {
    if (flags.Given("policy"))
      arguments->options.policies = {arguments->options.engine.policy.kind};
    const absl::Status status = Validate(*arguments, extra);
    return status.ok() ? ExitCode(Backtest(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command BacktestCommand() {
  return {
      .name = "backtest",
      .usage = "(--trace FILE | --prometheus-address URL) [--policy NAME] [--html FILE] [flags]",
      .summary = "Compare today's requests and the policies on past usage.",
      .details = "Without --policy, every policy is compared and --emit writes classic's.",
      .define = Define};
}

}  // namespace vpa::cli
