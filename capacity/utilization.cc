#include "capacity/utilization.h"

#include <algorithm>
#include <cmath>

namespace vpa::capacity {
namespace {

bool IsIgnored(const Pod& pod, const AnalysisOptions& options) {
  return (pod.daemon && options.ignore_daemonsets) || (pod.mirror && options.ignore_mirror_pods);
}

// Keeps the fewest cuts that shed the excess.
void Shorten(MemoryAdvice& advice) {
  std::ranges::stable_sort(advice.cuts, {}, [](const Cut& cut) { return cut.to - cut.from; });
  int64_t shed = 0;
  size_t needed = 0;
  for (; needed < advice.cuts.size() && shed < advice.excess; ++needed) {
    shed += advice.cuts[needed].from - advice.cuts[needed].to;
  }
  advice.cuts.resize(needed);
  advice.enough = shed >= advice.excess;
}

}  // namespace

void Judge(const NodeResult& result, const Analysis& analysis, Verdict& verdict) {
  const Node& node = *result.node;
  const AnalysisOptions& options = analysis.options;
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
  // Karpenter has no threshold.
  verdict.under_threshold |= node.IsKarpenters();
}

std::vector<Verdict> MeasureNodes(const Analysis& analysis, std::span<const Resident> residents) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(analysis.nodes.size());
  for (const NodeResult& result : analysis.nodes)
    verdicts.push_back({.utilization = {.available = result.node->allocatable}});
  for (const Resident& resident : residents) {
    if (resident.added) continue;
    Utilization& use = verdicts[resident.home].utilization;
    if (IsIgnored(*resident.pod, analysis.options)) {
      use.available.Add(resident.requests, -1);
    } else {
      use.requested.Add(resident.requests);
    }
  }
  for (size_t node = 0; node < verdicts.size(); ++node)
    Judge(analysis.nodes[node], analysis, verdicts[node]);
  return verdicts;
}

void AdviseOnMemory(std::span<const Resident> right_sized, Analysis& analysis) {
  const double limit = analysis.options.autoscaler_threshold;
  for (NodeResult& result : analysis.nodes) {
    const Utilization& use = result.verdicts[kToday].utilization;
    if (!result.node->GpuName().empty() || result.node->IsKarpenters() || use.cpu() > limit ||
        use.memory() <= limit) {
      continue;
    }
    const double allowed = std::floor(limit * static_cast<double>(use.available.memory));
    result.advice = {.excess = use.requested.memory - static_cast<int64_t>(allowed)};
  }
  for (const Resident& resident : right_sized) {
    if (resident.added) continue;
    std::optional<MemoryAdvice>& advice = analysis.nodes[resident.home].advice;
    if (!advice || IsIgnored(*resident.pod, analysis.options)) continue;
    const Cut cut = {resident.pod, resident.pod->demand.Total().memory, resident.requests.memory};
    if (cut.to < cut.from) advice->cuts.push_back(cut);
  }
  for (NodeResult& result : analysis.nodes) {
    if (result.advice) Shorten(*result.advice);
  }
}

}  // namespace vpa::capacity
