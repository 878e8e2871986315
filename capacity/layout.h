// Where pods are, and where else the scheduler would allow them. Internal to the analysis.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "capacity/node.h"
#include "capacity/pod.h"
#include "kube/selector.h"
#include "kube/selector_index.h"

namespace vpa::capacity {

using Ids = absl::InlinedVector<int, 2>;

// Finds the selectors that match a pod, whatever their namespaces.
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

// Nodes and pods go by their indexes in the constructor's arguments.
class Layout {
 public:
  static constexpr int kNowhere = -1;

  // `requests` has one entry for each pod. All three must outlive this. No pod is placed yet.
  Layout(std::span<const Node* const> nodes, std::span<const Pod* const> pods,
         std::span<const Resources> requests);

  // Unchecked. `node` may be kNowhere.
  void Move(int pod, int node);
  int NodeOf(int pod) const { return node_of_[pod]; }
  const std::vector<int>& PodsOn(int node) const { return pods_on_[node]; }
  const Resources& Free(int node) const { return free_[node]; }

  // The first of `nodes` that would take a pod that is nowhere, or kNowhere.
  int FindRoom(int pod, std::span<const int> nodes);
  // What keeps a pod that is nowhere off `node`: a resource's name or a rule. Empty if nothing.
  std::string_view Objection(int pod, int node);

  // Whether some pod's affinity could be met by this one.
  bool IsAffinityTarget(int pod) const;
  // Whether a placed pod's own affinity is met where it is.
  bool AffinityHolds(int pod);

 private:
  struct Term {
    const std::vector<int>* domains;  // by node; kNowhere without the topology's label
    bool is_affinity = false;
    int matches_anywhere = 0;
    absl::flat_hash_map<int, int> matches;          // pods that it selects, by domain
    absl::flat_hash_map<int, int> anti_affinities;  // pods that have it as one, by domain
  };
  struct Links {
    Ids selected_by;
    Ids avoids;
    Ids needs;
    int rules = 0;
  };

  const std::vector<int>& Domains(const std::string& topology);
  void Count(int pod, int node, int change);
  std::string_view RulesObjection(int pod, int node);
  bool MeetsAffinity(int pod, int node) const;

  std::span<const Node* const> nodes_;
  std::span<const Pod* const> pods_;
  std::span<const Resources> requests_;
  std::vector<int> node_of_;
  std::vector<std::vector<int>> pods_on_;
  std::vector<Resources> free_;
  std::vector<std::vector<const HostPort*>> ports_;  // in use, by node
  std::vector<Links> links_;
  std::vector<Term> terms_;
  std::map<std::string, std::vector<int>> domains_;
  // By rules and node, filled in on demand: 0 unknown, else an index into objections_, plus one.
  std::vector<std::vector<uint8_t>> verdicts_;
  std::vector<std::string_view> objections_;
};

}  // namespace vpa::capacity
