// Finds the selectors that match a pod, whatever their namespaces.
#pragma once

#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "capacity/pod.h"
#include "kube/selector.h"
#include "kube/selector_index.h"

namespace vpa::capacity {

using Ids = absl::InlinedVector<int, 2>;

class PodMatcher {
 public:
  // An empty `ns` is every namespace. It and `selector` must outlive this.
  void Add(int id, std::string_view ns, const kube::Selector& selector) {
    by_namespace_[ns].Add({id, &selector}, selector);
  }

  Ids Matching(const Pod& pod) const {
    Ids ids;
    const auto search = [&](std::string_view ns) {
      const auto index = by_namespace_.find(ns);
      if (index == by_namespace_.end()) return;
      index->second.ForEachCandidate(pod.labels, [&](const Entry& entry) {
        if (entry.second->Matches(pod.labels)) ids.push_back(entry.first);
      });
    };
    search(pod.ns);
    if (!pod.ns.empty()) search("");
    return ids;
  }

 private:
  using Entry = std::pair<int, const kube::Selector*>;

  absl::flat_hash_map<std::string_view, kube::SelectorIndex<Entry>> by_namespace_;
};

}  // namespace vpa::capacity
