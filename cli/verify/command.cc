#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/checkout_writer.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "cli/text_file.h"
#include "cli/verify/table.h"
#include "cli/verify/verifier.h"

namespace vpa::cli {
namespace {

struct Arguments {
  KubectlFlags kubectl;
  VerifyRequest request;
  std::string format;
  std::optional<std::string> directory;
};

absl::StatusOr<verify::SavedPlan> ReadPlan(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadPlanFile(path));
  return verify::ParsePlan(text);
}

// Returns a warning if -n leaves out part of the plan.
std::string ChooseNamespace(FlagSet& flags, const KubectlFlags& kubectl, verify::SavedPlan& saved) {
  const std::string chosen = kubectl.Namespace();
  std::vector<verify::Promise>& promises = saved.promises;
  if (promises.empty()) return "";
  const std::string ns = chosen.empty() ? promises.front().change.ns : chosen;
  const auto elsewhere = [&](const verify::Promise& own) { return own.change.ns != ns; };
  if (chosen.empty()) {
    // Whoever planned one namespace may not be allowed to list the others.
    if (std::ranges::none_of(promises, elsewhere)) {
      std::ranges::find(flags.flags(), "namespace", &FlagSet::Flag::name)->set(ns).IgnoreError();
    }
    return "";
  }
  const auto count = static_cast<int64_t>(std::erase_if(promises, elsewhere));
  return count > 0 ? absl::StrCat("Left out ", Count(count, "change"), " outside ", ns, ".") : "";
}

absl::StatusOr<int> RunVerify(FlagSet& flags, Arguments& arguments, const std::string& path) {
  absl::StatusOr<verify::SavedPlan> saved = ReadPlan(path);
  RETURN_IF_ERROR(WithContext(path == "-" ? "standard input" : Quoted(path, 200), saved.status()));
  const std::string left_out = ChooseNamespace(flags, arguments.kubectl, *saved);
  if (saved->promises.empty() && !left_out.empty()) {
    return Fail(absl::StrCat("the plan has no changes in namespace ",
                             Quoted(arguments.kubectl.Namespace()), "; leave out -n"),
                kExitUsage);
  }
  arguments.request.has_history_length = flags.Given("history-length");
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  ASSIGN_OR_RETURN(Verification result, Verify(*kubectl, *saved, arguments.request));
  verify::Report& report = result.report;
  if (!left_out.empty()) report.warnings.push_back(left_out);
  for (const std::string& warning : report.warnings) Warn(Printable(warning));

  std::vector<plan::Change> undos;
  std::string commands;
  for (const verify::Finding& finding : report.findings) {
    if (!finding.undo) continue;
    undos.push_back(*finding.undo);
    absl::StrAppend(&commands, plan::KubectlCommand(*finding.undo), "\n");
  }
  RETURN_IF_ERROR(Print(arguments.format == "json"      ? verify::ReportJson(report)
                        : arguments.format == "kubectl" ? commands
                                                        : VerifyTable(report)));
  if (!undos.empty()) {
    if (arguments.directory) RETURN_IF_ERROR(WriteCheckout(*arguments.directory, undos));
    return kExitFindings;
  }
  if (arguments.directory || arguments.format == "kubectl") {
    Warn("no regression was found, so there is nothing to undo");
  }
  if (result.history.ok()) return 0;
  return absl::UnavailableError("regressions cannot be ruled out with part of the history missing");
}

absl::Status Validate(const Arguments& arguments, const std::vector<std::string>& files) {
  if (files.size() != 1) {
    return absl::InvalidArgumentError(
        "verify takes one plan, as saved by `snug plan -o json > plan.json`; - is standard input");
  }
  if (arguments.directory) {
    std::error_code ignored;
    RETURN_IF_ERROR(Require(std::filesystem::is_directory(*arguments.directory, ignored), "write",
                            Printable(*arguments.directory), "must be a checkout's directory"));
  }
  RETURN_IF_ERROR(RequirePositive("min-observed", arguments.request.min_observed));
  const PrometheusFlags& prometheus = arguments.request.prometheus;
  return prometheus.address().empty() ? absl::OkStatus() : prometheus.Options().status();
}

Action Define(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"table", "json", "kubectl"});
  flags
      .Add("write", &arguments->directory,
           "Restore the old values of the workloads that regressed, in this checkout.")
      .type = "DIR";
  flags.Add("min-observed", &arguments->request.min_observed,
            "How long the new size must have run to be called ok. A regression shows sooner.");
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kEverywhere);
  arguments->request.prometheus.Add(flags, /*default_address=*/"");
  return [arguments, &flags](const std::vector<std::string>& files) {
    const absl::Status status = Validate(*arguments, files);
    return status.ok() ? ExitCode(RunVerify(flags, *arguments, files.front()))
                       : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command VerifyCommand() {
  return {
      .name = "verify",
      .usage = "PLAN.json [-o FORMAT] [--write DIR] [flags]",
      .summary = "Compare each applied change of a plan with the time before it.",
      .details =
          "PLAN.json is the output of `snug plan -o json`, of up to 256 MiB; - is standard input.\n"
          "Checks OOM kills, restarts, throttling, replicas, Pending pods and the saving. Exits "
          "with 3\n"
          "on a regression; `-o kubectl` prints the commands that undo those. It only reads the "
          "cluster.\n"
          "Without --history-length, it reads from a week before the plan, and 30 days at most.",
      .define = Define};
}

}  // namespace vpa::cli
