#include "recommender/cluster/cluster.h"

#include <algorithm>
#include <vector>

namespace vpa::recommender {

Vpa* Cluster::FindVpa(std::string_view ns, std::string_view name) const {
  const Namespace* found = Find(ns);
  return found == nullptr ? nullptr : found->FindVpa(name);
}

TrackedPod* Cluster::FindPod(std::string_view ns, std::string_view name) const {
  const Namespace* found = Find(ns);
  return found == nullptr ? nullptr : found->FindPod(name);
}

Namespace& Cluster::FindOrAdd(std::string_view ns) {
  Namespace* found = Find(ns);
  return found != nullptr ? *found : namespaces_.Add(std::make_unique<Namespace>(ns, options_));
}

void Cluster::ForEachVpa(absl::FunctionRef<void(Vpa&)> visit) const {
  for (const auto& ns : namespaces_) {
    for (const auto& vpa : ns->vpas()) visit(*vpa);
  }
}

void Cluster::CollectGarbage(absl::Time now) {
  absl::Time cutoff = now - options_.engine.model.memory.Retention();
  std::vector<absl::Time> times;
  for (const auto& ns : namespaces_) {
    ns->ForEachControllerHistoryTime([&](absl::Time left) { times.push_back(left); });
  }
  if (times.size() > kMaxControllerHistories) {
    const auto last_dropped = times.end() - kMaxControllerHistories - 1;
    std::ranges::nth_element(times, last_dropped);
    cutoff = std::max(cutoff, *last_dropped + absl::Nanoseconds(1));
  }
  for (auto next = namespaces_.begin(); next != namespaces_.end();) {
    Namespace& ns = **next++;
    ns.DropControllerHistories(cutoff);
    if (ns.empty()) namespaces_.Erase(ns);
  }
}

}  // namespace vpa::recommender
