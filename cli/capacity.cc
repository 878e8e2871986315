#include "cli/capacity.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/analysis.h"
#include "capacity/dump.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "history/text_input.h"

namespace vpa::cli {
namespace {

using capacity::Analysis;
using capacity::AnalysisOptions;
using capacity::Inventory;
using capacity::Kind;
using capacity::kRightSized;
using capacity::kToday;
using Rows = std::vector<std::vector<Cell>>;

struct Arguments {
  KubectlFlags kubectl;
  std::vector<std::string> files;
  AnalysisOptions options;
  std::string format;
};

absl::Status ReadFile(const std::string& path, Inventory& inventory) {
  ASSIGN_OR_RETURN(const auto input, history::TextInput::Open(path));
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
        "; make one with `kubectl get nodes,pods,pdb,vpa,rs,rc,sts,ds,jobs -A -o json`"));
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

std::string Percents(double today, double right_sized) {
  return absl::StrFormat("%.0f%% -> %3.0f%%", 100 * today, 100 * right_sized);
}

std::string Bytes(int64_t bytes) { return FormatUnits(model::kMemory, static_cast<double>(bytes)); }

std::string PoolTable(const Analysis& analysis) {
  Rows rows = {{{"POOL"}, {"MIN"}, {"NODES"}, {"CPU"}, {"MEMORY"}, {"COULD GO"}}};
  for (const auto& [name, result] : analysis.pools) {
    const auto& [nodes, use, removable] = result.totals;
    const std::string minima[] = {"?", "fixed", absl::StrCat(result.pool.bounds.min)};
    rows.push_back({{name},
                    {minima[static_cast<size_t>(result.pool.scaling)]},
                    {absl::StrCat(nodes)},
                    {Percents(use[kToday].cpu(), use[kRightSized].cpu())},
                    {Percents(use[kToday].memory(), use[kRightSized].memory())},
                    {absl::StrCat(removable[kToday], " -> ", removable[kRightSized])}});
  }
  return FormatTable(rows, "l");
}

std::string NodeTable(const Analysis& analysis) {
  Rows rows = {{{"NODE"}, {"POOL"}, {"CPU"}, {"MEMORY"}, {"TODAY"}, {"RIGHT-SIZED"}}};
  const auto fate = [](const capacity::Verdict& verdict) {
    return verdict.removable() ? Cell{"could go", Style::kGreen}
                               : Cell{absl::StrCat("stays: ", verdict.reason)};
  };
  for (const capacity::NodeResult& result : analysis.nodes) {
    const auto& [today, sized] = result.verdicts;
    rows.push_back({{result.node->name},
                    {result.pool.empty() ? "-" : result.pool},
                    {Percents(today.utilization.cpu(), sized.utilization.cpu())},
                    {Percents(today.utilization.memory(), sized.utilization.memory())},
                    fate(today),
                    fate(sized)});
  }
  return FormatTable(rows, "llrrll");
}

// The table says enough of a node that is simply busy.
std::string Details(const Analysis& analysis, bool with_moves) {
  std::string text;
  for (const capacity::NodeResult& result : analysis.nodes) {
    const bool same = result.verdicts[kToday].detail == result.verdicts[kRightSized].detail;
    const auto line = [&](std::string_view when, std::string_view what) {
      absl::StrAppend(&text, "  ", Printable(absl::StrCat(result.node->name, when, ": ", what)),
                      "\n");
    };
    for (const capacity::Scenario scenario : capacity::kScenarios) {
      const capacity::Verdict& verdict = result.verdicts[scenario];
      const std::string_view when = scenario == kToday ? " today" : " right-sized";
      if (!verdict.removable() && verdict.reason != "NotUnderutilized" &&
          (!same || scenario == kToday)) {
        line(same ? "" : when, verdict.detail);
      }
      if (!with_moves) continue;
      for (const auto& [pod, to] : verdict.moves) {
        line(when, absl::StrCat("pod ", pod->FullName(), " moves to ", to->name));
      }
    }
  }
  return text.empty() ? "" : "\nDetails\n" + text;
}

std::string MemoryAdvice(const Analysis& analysis) {
  std::string text;
  for (const capacity::NodeResult& result : analysis.nodes) {
    if (!result.advice) continue;
    const auto& [excess, cuts, enough] = *result.advice;
    const char* const partly = cuts.empty() ? "no recommendation helps" : "these give only part";
    absl::StrAppendFormat(&text, "  %s needs %s less requested; %s\n", Printable(result.node->name),
                          Bytes(excess), enough ? "these would do" : partly);
    for (const auto& [pod, from, to] : cuts) {
      absl::StrAppendFormat(&text, "    %s  %s -> %s\n", Printable(pod->FullName()), Bytes(from),
                            Bytes(to));
    }
  }
  if (text.empty()) return "";
  return absl::StrFormat("\nOnly memory keeps these above the autoscaler's own threshold of %g\n%s",
                         analysis.options.autoscaler_threshold, text);
}

std::string Text(const Analysis& analysis, bool wide) {
  constexpr std::string_view kMeasures[] = {"the larger of CPU and memory", "CPU", "memory"};
  std::string text = absl::StrCat(PoolTable(analysis), "\n", NodeTable(analysis),
                                  Details(analysis, wide), MemoryAdvice(analysis), "\n");
  for (const std::string& note : analysis.notes)
    absl::StrAppend(&text, Paint(Style::kDim, note), "\n");
  absl::StrAppendFormat(&text,
                        "Judged on %s at %g. %d of %d pods have a recommendation.\n"
                        "Of %d nodes, %d could go today and %d with recommendations applied.\n",
                        kMeasures[static_cast<size_t>(analysis.options.measure)],
                        analysis.options.threshold, analysis.recommended_pods, analysis.pods,
                        analysis.totals.nodes, analysis.totals.removable[kToday],
                        analysis.totals.removable[kRightSized]);
  return text;
}

absl::Status Run(const Arguments& arguments, const FlagSet& flags) {
  const absl::StatusOr<Inventory> inventory = Load(arguments);
  if (!inventory.ok()) return {inventory.status().code(), Printable(inventory.status().message())};
  const Analysis analysis =
      capacity::Analyze(*inventory, Resolve(arguments.options, flags, *inventory), absl::Now());
  return IsDataFormat(arguments.format)
             ? PrintData(arguments.format, capacity::AnalysisJson(analysis))
             : Print(Text(analysis, arguments.format == "wide"));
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
  flags
      .Add({.name = "filename",
            .type = "FILE",
            .help = "Read a dump from kubectl instead of the cluster; - is standard input. May be "
                    "repeated.",
            .set =
                [&files = arguments->files](std::string_view path) {
                  files.emplace_back(path);
                  return absl::OkStatus();
                }})
      .letter = 'f';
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
                     [&](kube::Value object) { return inventory.Put(source.id, object); });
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
          "To make a dump: kubectl get nodes,pods,pdb,vpa,rs,rc,sts,ds,jobs -A -o json",
      .define = Define};
}

}  // namespace vpa::cli
