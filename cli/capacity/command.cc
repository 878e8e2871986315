#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/capacity/inventory_reader.h"
#include "cli/capacity/node_flags.h"
#include "cli/capacity/output.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/planner.h"
#include "cli/terminal.h"
#include "cli/text_file.h"
#include "cli/yaml.h"

namespace vpa::cli {
namespace {

using capacity::PlanSizes;

struct Arguments {
  KubectlFlags kubectl;
  PrometheusFlags prometheus;
  NodeFlags nodes;
  Prices rates = Prices::Default();
  std::vector<std::string> files;
  std::optional<std::string> plan;
  bool vpa_targets = false;
  bool quiet = false;
  std::string format;
};

absl::StatusOr<PlanSizes> ReadSavedSizes(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadPlanFile(path));
  return capacity::ReadPlanSizes(text);
}

// Nothing if there is no Prometheus to plan from, or the plan fails with one that was found.
absl::StatusOr<std::optional<PlanSizes>> PlanNow(Kubectl& kubectl, PrometheusLookup& prometheus,
                                                 const Arguments& arguments,
                                                 std::vector<std::string>& notes) {
  const absl::Status& found = prometheus.Find(kubectl).status();
  Progress progress(arguments.quiet);
  const absl::StatusOr<plan::Plan> plan =
      found.ok() ? MakePlan(kubectl, {.prometheus = &prometheus}, progress) : found;
  if (plan.ok()) {
    notes = plan->unseen;
    return capacity::ReadPlanSizes(PlanJson(*plan));
  }
  if (!arguments.prometheus.address().empty()) return plan.status();
  const bool missing = absl::IsNotFound(found);
  notes.push_back(
      absl::StrCat(missing ? "There is no plan without Prometheus (" : "The plan failed (",
                   plan.status().message(), "), so only workloads with a VPA are right-sized.",
                   missing ? " Give --prometheus-address." : ""));
  return std::nullopt;
}

absl::Status Run(Arguments& arguments) {
  RETURN_IF_ERROR(arguments.nodes.LoadPrices(arguments.rates));
  std::optional<PlanSizes> sizes;
  if (arguments.plan) {
    absl::StatusOr<PlanSizes> saved = ReadSavedSizes(*arguments.plan);
    RETURN_IF_ERROR(WithContext("--plan " + Quoted(*arguments.plan, 200), saved.status()));
    sizes = *std::move(saved);
  }
  std::unique_ptr<Kubectl> kubectl;
  if (arguments.files.empty()) {
    ASSIGN_OR_RETURN(kubectl, arguments.kubectl.Connect());
  }
  ASSIGN_OR_RETURN(const capacity::Inventory inventory,
                   kubectl ? ListInventory(*kubectl) : ReadDumps(arguments.files));
  PrometheusLookup prometheus(arguments.prometheus);
  std::vector<std::string> notes;
  if (kubectl && !sizes && !arguments.vpa_targets && !inventory.nodes.empty()) {
    ASSIGN_OR_RETURN(sizes, PlanNow(*kubectl, prometheus, arguments, notes));
  }
  capacity::Analysis analysis = arguments.nodes.Analyze(inventory, std::move(sizes), [&] {
    return kubectl ? prometheus.Find(*kubectl) : NamedPrometheus(arguments.prometheus);
  });
  analysis.notes.insert(analysis.notes.end(), notes.begin(), notes.end());
  return IsDataFormat(arguments.format)
             ? PrintData(arguments.format, capacity::AnalysisJson(analysis))
             : Print(CapacityText(analysis, arguments.format == "wide"));
}

absl::Status Validate(const Arguments& arguments) {
  if (arguments.plan && arguments.vpa_targets)
    return absl::InvalidArgumentError("give the sizes with either --plan or --vpa-targets");
  if (!arguments.prometheus.address().empty())
    RETURN_IF_ERROR(arguments.prometheus.Options().status());
  return ValidatePrices(arguments.rates);
}

Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  FlagSet::Flag& file = flags.Add(
      "filename", &arguments->files,
      "Read a dump from kubectl instead of the cluster; - is standard input. May be repeated.");
  file.type = "FILE";
  file.letter = 'f';
  AddOutputFlag(flags, &arguments->format, {"table", "wide", "json", "yaml"});
  flags.Add("plan", &arguments->plan, "Take the sizes from this output of `snug plan -o json`.")
      .type = "FILE";
  flags.Add("vpa-targets", &arguments->vpa_targets, "Take the VPAs' targets, and make no plan.");
  AddPriceFlags(flags, arguments->rates, "For nodes with no other price; by default, OpenCost's.");
  flags.Add("quiet", &arguments->quiet, "Show no progress.").letter = 'q';
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kCluster);
  arguments->nodes.Add(flags);
  arguments->prometheus.Add(flags, /*default_address=*/"");
  return [arguments](const std::vector<std::string>& files) {
    arguments->files.insert(arguments->files.end(), files.begin(), files.end());
    const absl::Status status = Validate(*arguments);
    return status.ok() ? ExitCode(Run(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command CapacityCommand() {
  static const std::string kDetails = absl::StrCat(
      "Figures read \"today -> right-sized\". -o wide also lists each drain and move, in order.\n"
      "To make a dump: ",
      kDumpCommand);
  return {.name = "capacity",
          .usage = "[-f DUMP]... [--prices FILE] [--threshold FRACTION] [flags]",
          .summary = "Show which nodes could go, today and once right-sized, and what that saves.",
          .details = kDetails,
          .define = Define};
}

}  // namespace vpa::cli
