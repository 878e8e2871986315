#include "cli/commands.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/analysis.h"
#include "capacity/dump.h"
#include "cli/capacity/capacity.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "kube/path.h"
#include "usage/text_input.h"

namespace vpa::cli {
namespace {

using capacity::Analysis;
using capacity::AnalysisOptions;
using capacity::Inventory;
using capacity::Kind;

struct Arguments {
  KubectlFlags kubectl;
  std::vector<std::string> files;
  AnalysisOptions options;
  std::string format;
};

absl::Status ReadFile(const std::string& path, Inventory& inventory) {
  ASSIGN_OR_RETURN(const auto input, usage::TextInput::Open(path));
  return capacity::ReadDump([&](std::string& text) { return input->Read(text); }, inventory);
}

absl::StatusOr<Inventory> Load(const Arguments& arguments) {
  if (arguments.files.empty()) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
    return ListInventory(*kubectl);
  }
  Inventory inventory;
  for (const std::string& path : arguments.files) {
    RETURN_IF_ERROR(WithContext(path, ReadFile(path, inventory)));
  }
  for (const Kind kind : {Kind::kNode, Kind::kPod}) {
    if (inventory.Has(kind)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the dump has no ", capacity::SourceOf(kind).resource,
        "; make one with `kubectl get nodes,pods,pdb,vpa,hpa,rs,rc,sts,ds,jobs -A -o json`"));
  }
  return inventory;
}

// What the command line leaves out comes from the cluster's own autoscaler.
AnalysisOptions Resolve(AnalysisOptions options, const FlagSet& flags, const Inventory& inventory) {
  const AnalysisOptions own = AnalysisOptions::For(inventory);
  if (!flags.Given("autoscaler-threshold")) {
    const bool same_rule = flags.Given("threshold") && options.measure == capacity::Measure::kMax;
    options.autoscaler_threshold = same_rule ? options.threshold : own.autoscaler_threshold;
  }
  if (!flags.Given("threshold")) options.threshold = options.autoscaler_threshold;
  if (!flags.Given("pod-priority-threshold")) options.priority_cutoff = own.priority_cutoff;
  if (!flags.Given("ignore-daemonsets-utilization"))
    options.ignore_daemonsets = own.ignore_daemonsets;
  if (!flags.Given("skip-nodes-with-local-storage"))
    options.skip_local_storage = own.skip_local_storage;
  return options;
}

absl::Status Run(const Arguments& arguments, const FlagSet& flags) {
  const absl::StatusOr<Inventory> inventory = Load(arguments);
  if (!inventory.ok()) return {inventory.status().code(), Printable(inventory.status().message())};
  const Analysis analysis =
      capacity::Analyze(*inventory, Resolve(arguments.options, flags, *inventory), absl::Now());
  return IsDataFormat(arguments.format)
             ? PrintData(arguments.format, capacity::AnalysisJson(analysis))
             : Print(CapacityText(analysis, arguments.format == "wide"));
}

void AddFraction(FlagSet& flags, std::string name, double* value, std::string help) {
  flags.Add({.name = std::move(name),
             .type = "FRACTION",
             .help = std::move(help),
             .default_text = absl::StrCat(*value),
             .set = [value](std::string_view text) {
               if (absl::SimpleAtod(text, value) && *value >= 0 && *value <= 1)
                 return absl::OkStatus();
               return absl::InvalidArgumentError("expected a fraction from 0 to 1, such as 0.4");
             }});
}

void AddRuleFlags(FlagSet& flags, AnalysisOptions& options) {
  flags.Group("Scale-down rules (an OpenShift ClusterAutoscaler supplies the defaults)");
  flags.Add({.name = "utilization",
             .type = "max|cpu|memory",
             .help = "What is compared with the threshold. Moved pods must fit in every resource "
                     "regardless.",
             .default_text = "max",
             .set = [&options](std::string_view text) {
               const auto& names = capacity::kMeasureNames;
               const auto* const found = std::ranges::find(names, text);
               if (found == names.end())
                 return absl::InvalidArgumentError("expected max, cpu or memory");
               options.measure = static_cast<capacity::Measure>(found - names.begin());
               return absl::OkStatus();
             }});
  AddFraction(flags, "threshold", &options.threshold, "A node at or under this may go.");
  AddFraction(flags, "gpu-threshold", &options.gpu_threshold,
              "The same for GPU nodes, which are judged on their GPUs alone.");
  AddFraction(flags, "autoscaler-threshold", &options.autoscaler_threshold,
              "The autoscaler's own threshold, for the advice on memory-bound nodes.");
  flags.Add({.name = "pool-min",
             .type = "POOL=N",
             .help = "A pool is autoscaled down to this size. May be repeated.",
             .set = [&options](std::string_view text) {
               const std::pair<std::string, std::string> parts =
                   absl::StrSplit(text, absl::MaxSplits('=', 1));
               int64_t& min = options.pool_minima[parts.first];
               if (absl::SimpleAtoi(parts.second, &min) && min >= 0) return absl::OkStatus();
               return absl::InvalidArgumentError("expected a pool and a size, such as workers=3");
             }});
  flags.Add("pod-priority-threshold", &options.priority_cutoff,
            "Pods of a lower priority do not count.");
  flags.Add("ignore-daemonsets-utilization", &options.ignore_daemonsets,
            "Leave DaemonSet pods out of utilization.");
  flags.Add("ignore-mirror-pods-utilization", &options.ignore_mirror_pods,
            "Leave mirror pods out of utilization.");
  flags.Add("skip-nodes-with-custom-controller-pods", &options.skip_custom_controller_pods,
            "A pod of a custom controller keeps its node.");
  flags.Add("skip-nodes-with-system-pods", &options.skip_system_pods,
            "A young kube-system pod without a disruption budget keeps its node.");
  flags.Add("skip-nodes-with-local-storage", &options.skip_local_storage,
            "A pod with a hostPath or emptyDir volume keeps its node.");
}

Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  FlagSet::Flag& file = flags.Add(
      "filename", &arguments->files,
      "Read a dump from kubectl instead of the cluster; - is standard input. May be repeated.");
  file.type = "FILE";
  file.letter = 'f';
  AddOutputFlag(flags, &arguments->format, {"table", "wide", "json", "yaml"});
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kCluster);
  AddRuleFlags(flags, arguments->options);
  return [arguments, &flags](const std::vector<std::string>& files) {
    arguments->files.insert(arguments->files.end(), files.begin(), files.end());
    return ExitCode(Run(*arguments, flags));
  };
}

}  // namespace

absl::StatusOr<Inventory> ListInventory(Kubectl& kubectl) {
  using Part = capacity::Source::Part;
  Inventory inventory;
  for (const capacity::Source& source : capacity::kSources) {
    if (source.id == Kind::kLimitRange) continue;
    absl::Status status =
        kubectl.List({.path = kube::CollectionPath(source.api_version, source.resource, ""),
                      .accept = source.part == Part::kMetadata ? kube::Accept::kMetadata
                                                               : kube::Accept::kProtobuf},
                     [&](kube::Value object) {
                       inventory.PutOrNote(source.id, object);
                       return absl::OkStatus();
                     });
    if (status.ok()) inventory.MarkListed(source.id);
    if (status.ok() || (source.part == Part::kCustom && absl::IsNotFound(status))) continue;
    // The server refuses a kind before it looks whether it has it, and most clusters lack these.
    if (source.id < Kind::kMachineSet || !absl::IsPermissionDenied(status)) return status;
    if (kubectl.Send({.path = absl::StrCat("/apis/", source.api_version)}).ok())
      Warn(status.message());
  }
  return inventory;
}

Command CapacityCommand() {
  return {
      .name = "capacity",
      .usage = "[-f DUMP]... [--utilization max|cpu|memory] [--threshold FRACTION] [flags]",
      .summary = "Show which nodes could go, today and with recommendations applied.",
      .details =
          "Figures read \"today -> right-sized\". -o wide also lists where each pod would move.\n"
          "To make a dump: kubectl get nodes,pods,pdb,vpa,hpa,rs,rc,sts,ds,jobs -A -o json",
      .define = Define};
}

}  // namespace vpa::cli
