#include "capacity/analysis.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "capacity/replicas.h"
#include "capacity/scale_down.h"

namespace vpa::capacity {
namespace {

bool IsIgnored(const Pod& pod, const AnalysisOptions& options) {
  return (pod.daemon && options.ignore_daemonsets) || (pod.mirror && options.ignore_mirror_pods);
}

void AddNodes(const Inventory& inventory, absl::Time now, Analysis& analysis) {
  const Pools pools = Pools::Of(inventory);
  for (const auto& [name, pool] : pools.by_name) {
    Pool& own = analysis.pools[name].pool = pool;
    const auto given = analysis.options.pool_minima.find(name);
    if (given == analysis.options.pool_minima.end()) continue;
    own.scaling = Pool::Scaling::kAutoscaled;
    own.bounds.min = given->second;
  }
  for (const auto& [name, node] : inventory.nodes) {
    const auto pool = pools.of_node.find(&node);
    analysis.nodes.push_back(
        {&node, pool == pools.of_node.end() ? "" : pool->second, node.State(now)});
    for (Verdict& verdict : analysis.nodes.back().verdicts) {
      verdict.utilization.available = node.allocatable;
    }
  }
  std::ranges::sort(analysis.nodes, {},
                    [](const NodeResult& result) -> const auto& { return result.node->name; });
}

// By workload. Where VPAs share a target, the first by name counts.
absl::flat_hash_map<std::string_view, const Targets*> TargetsOf(const Inventory& inventory) {
  std::map<std::string_view, const Recommendation*> by_name;
  for (const auto& [name, recommendation] : inventory.recommendations) {
    if (!recommendation.targets.empty()) by_name[name] = &recommendation;
  }
  absl::flat_hash_map<std::string_view, const Targets*> targets;
  for (const auto& [name, one] : by_name) targets.try_emplace(one->workload, &one->targets);
  return targets;
}

// The pods that an HPA adds are counted with the present ones, and those that it takes away as
// empty. `members` are the residents of one workload.
bool Rescale(const ReplicaCounts& counts, std::string_view workload, const Targets& targets,
             std::span<const size_t> members, Residents& residents) {
  std::vector<const Pod*> pods;
  pods.reserve(members.size());
  for (const size_t member : members) pods.push_back(residents.pods[member]);
  const int64_t after = counts.After(workload, pods, targets);
  const int64_t today = std::ssize(pods);
  for (int64_t i = 0; i < today; ++i) {
    Resources& requests = residents.requests[kRightSized][members[i]];
    const int64_t copies = after / today + (i < after % today ? 1 : 0);
    for (int64_t* amount : {&requests.cpu, &requests.memory, &requests.pods}) {
      *amount = copies > 0 ? std::min(*amount, kMaxAmount / copies) * copies : 0;
    }
  }
  return after != today;
}

Residents FindResidents(const Inventory& inventory, absl::Time now, Analysis& analysis) {
  absl::flat_hash_map<std::string_view, int> index;
  for (const NodeResult& result : analysis.nodes)
    index.try_emplace(result.node->name, index.size());
  std::vector<std::tuple<int, std::string_view, const Pod*>> sorted;
  int64_t strays = 0;
  for (const auto& [key, pod] : inventory.pods) {
    const bool expendable = pod.priority && *pod.priority < analysis.options.priority_cutoff;
    if (pod.node.empty() || pod.finished || expendable || now > pod.overdue) continue;
    const auto home = index.find(pod.node);
    if (home == index.end()) {
      ++strays;
    } else {
      sorted.emplace_back(home->second, key, &pod);
    }
  }
  std::ranges::sort(sorted);
  if (strays > 0) {
    analysis.notes.push_back(
        absl::StrCat("Left out ", Count(strays, "pod"), " on unlisted nodes."));
  }

  const auto targets = TargetsOf(inventory);
  const ReplicaCounts counts(inventory);
  std::map<std::string_view, std::vector<size_t>> scaled;  // residents by workload
  Residents residents;
  for (const auto& [home, key, pod] : sorted) {
    auto found = targets.find(inventory.Grandparent(*pod));
    if (found == targets.end()) {
      found = targets.find(WorkloadKey(pod->ns, pod->owner_kind, pod->owner_name));
    }
    if (found != targets.end() && counts.HasHpa(found->first))
      scaled[found->first].push_back(residents.pods.size());
    residents.pods.push_back(pod);
    residents.home.push_back(home);
    residents.requests[kToday].push_back(pod->demand.Total());
    residents.requests[kRightSized].push_back(
        pod->demand.Total(found == targets.end() ? nullptr : found->second));
    analysis.recommended_pods += found == targets.end() ? 0 : 1;
  }
  const auto rescaled = std::ranges::count_if(scaled, [&](const auto& entry) {
    return Rescale(counts, entry.first, *targets.at(entry.first), entry.second, residents);
  });
  if (rescaled > 0) {
    analysis.notes.push_back(
        absl::StrCat("Right-sized figures count the replicas that HPAs will then give ",
                     Count(rescaled, "workload"), ", at the present load."));
  }
  analysis.pods = std::ssize(sorted);
  return residents;
}

void Judge(const Node& node, const AnalysisOptions& options, Verdict& verdict) {
  const Utilization& use = verdict.utilization;
  if (!node.GpuName().empty()) {
    verdict.resource = node.GpuResource().empty() ? "gpu" : node.GpuResource();
    verdict.value = Utilization::Ratio(use.requested.Get(verdict.resource),
                                       use.available.Get(verdict.resource));
    verdict.under_threshold = verdict.value <= options.gpu_threshold;
  } else if (node.allocatable.cpu > 0 && node.allocatable.memory > 0) {
    const bool cpu = options.measure == Measure::kMax ? use.cpu() > use.memory()
                                                      : options.measure == Measure::kCpu;
    verdict.resource = cpu ? "cpu" : "memory";
    verdict.value = cpu ? use.cpu() : use.memory();
    verdict.under_threshold = verdict.value <= options.threshold;
  }
}

// The node's pods are residents `first` up to `last`.
std::optional<MemoryAdvice> Advise(const NodeResult& result, const Residents& residents,
                                   size_t first, size_t last, const AnalysisOptions& options) {
  const Utilization& use = result.verdicts[kToday].utilization;
  const double limit = options.autoscaler_threshold;
  if (!result.node->GpuName().empty() || use.cpu() > limit || use.memory() <= limit) return {};
  MemoryAdvice advice = {.excess = use.requested.memory -
                                   static_cast<int64_t>(std::floor(
                                       limit * static_cast<double>(use.available.memory)))};
  for (size_t i = first; i < last; ++i) {
    const Cut cut = {residents.pods[i], residents.requests[kToday][i].memory,
                     residents.requests[kRightSized][i].memory};
    if (cut.to < cut.from && !IsIgnored(*cut.pod, options)) advice.cuts.push_back(cut);
  }
  std::ranges::stable_sort(advice.cuts, {}, [](const Cut& cut) { return cut.to - cut.from; });
  int64_t shed = 0;
  size_t needed = 0;
  for (; needed < advice.cuts.size() && shed < advice.excess; ++needed) {
    shed += advice.cuts[needed].from - advice.cuts[needed].to;
  }
  advice.cuts.resize(needed);
  advice.enough = shed >= advice.excess;
  return advice;
}

void AddTo(Totals& totals, const NodeResult& result) {
  ++totals.nodes;
  for (const Scenario scenario : kScenarios) {
    totals.utilization[scenario].requested.Add(result.verdicts[scenario].utilization.requested);
    totals.utilization[scenario].available.Add(result.verdicts[scenario].utilization.available);
  }
}

void MeasureNodes(const Residents& residents, Analysis& analysis) {
  const AnalysisOptions& options = analysis.options;
  size_t pod = 0;
  for (int node = 0; node < std::ssize(analysis.nodes); ++node) {
    NodeResult& result = analysis.nodes[node];
    const size_t first = pod;
    for (; pod < residents.pods.size() && residents.home[pod] == node; ++pod) {
      for (const Scenario scenario : kScenarios) {
        Utilization& use = result.verdicts[scenario].utilization;
        if (IsIgnored(*residents.pods[pod], options)) {
          use.available.Add(residents.requests[scenario][pod], -1);
        } else {
          use.requested.Add(residents.requests[scenario][pod]);
        }
      }
    }
    for (Verdict& verdict : result.verdicts) Judge(*result.node, options, verdict);
    result.advice = Advise(result, residents, first, pod, options);
    AddTo(analysis.totals, result);
    if (!result.pool.empty()) AddTo(analysis.pools[result.pool].totals, result);
  }
}

void NoteAssumptions(const Inventory& inventory, Analysis& analysis) {
  constexpr std::ptrdiff_t kUnreadableShown = 10;
  std::vector<std::string>& notes = analysis.notes;
  const std::vector<Unreadable>& unreadable = inventory.unreadable;
  for (std::ptrdiff_t i = 0; i < std::min(std::ssize(unreadable), kUnreadableShown); ++i) {
    notes.push_back(unreadable[i].problem + ".");
  }
  if (std::ssize(unreadable) > kUnreadableShown) {
    notes.push_back(Count(std::ssize(unreadable) - kUnreadableShown, "more object") +
                    " cannot be read.");
  }
  const auto unknown = std::ranges::count_if(analysis.pools, [](const auto& entry) {
    return entry.second.pool.scaling == Pool::Scaling::kUnknown;
  });
  if (unknown > 0) {
    notes.push_back(
        absl::StrCat("The cluster gives no bounds for ", Count(unknown, "pool"),
                     ". Such a pool is taken to be autoscaled down to 0, unless snug capacity is "
                     "given --pool-min."));
  }
  for (const auto& [name, min] : analysis.options.pool_minima) {
    if (analysis.pools.contains(name)) continue;
    notes.push_back(absl::StrCat("--pool-min names ", name, ", which is not a pool."));
  }
  if (!inventory.Has(Kind::kBudget)) {
    notes.emplace_back("No PodDisruptionBudgets were given, so none was checked.");
  }
  if (!inventory.Has(Kind::kReplicaSet)) {
    notes.emplace_back("No ReplicaSets were given, so each pod's is taken to exist.");
  }
  if (analysis.recommended_pods == 0) {
    notes.emplace_back("No pod has a recommendation, so right-sizing changes nothing.");
  }
}

}  // namespace

AnalysisOptions AnalysisOptions::For(const Inventory& inventory) {
  AnalysisOptions options;
  const auto found = inventory.autoscalers.find(kAutoscalerName);
  if (found == inventory.autoscalers.end()) return options;
  const AutoscalerSettings& settings = found->second;
  options.autoscaler_threshold = settings.utilization_threshold.value_or(options.threshold);
  options.threshold = options.autoscaler_threshold;
  options.priority_cutoff = settings.pod_priority_threshold.value_or(options.priority_cutoff);
  options.ignore_daemonsets = settings.ignore_daemonsets.value_or(options.ignore_daemonsets);
  options.skip_local_storage = settings.skip_local_storage.value_or(options.skip_local_storage);
  return options;
}

Analysis Analyze(const Inventory& inventory, const AnalysisOptions& options, absl::Time now) {
  Analysis analysis = {.options = options};
  AddNodes(inventory, now, analysis);
  const Residents residents = FindResidents(inventory, now, analysis);
  MeasureNodes(residents, analysis);
  for (const Scenario scenario : kScenarios)
    ScaleDown(inventory, residents, scenario, now, analysis);
  NoteAssumptions(inventory, analysis);
  return analysis;
}

}  // namespace vpa::capacity
