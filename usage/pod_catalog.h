// What is known of one namespace's pods, living or not, and which workload each belonged to.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/selector_index.h"

namespace vpa::usage {

struct Owner {
  std::string kind;  // empty if not known
  std::string name;

  friend auto operator<=>(const Owner&, const Owner&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Owner& self) {
    return H::combine(std::move(hash), self.kind, self.name);
  }
};

// The workload whose controller would have made up this pod name; none if no controller would.
std::optional<Owner> GuessOwner(std::string_view pod);

// A label's key without what Prometheus and kube-state-metrics change: punctuation and case.
std::string FoldLabelKey(std::string_view key);

struct PodFacts {
  std::vector<std::string> containers;  // those with usage
  std::vector<std::string> init_containers;
  // Its controller; with an empty name if it is known to have had none.
  std::optional<Owner> owner;
  std::vector<kube::Labels> labels;  // each set that it has had, with folded keys
  bool killed = false;               // some container's run has ended as OOMKilled
};

struct PodCatalog {
  // The workload to list `pod` under: by its owners, else its name or its labels.
  Owner WorkloadOf(std::string_view pod) const;

  // The topmost controller of `pod`, if its owner is known.
  std::optional<Owner> TopOwnerOf(std::string_view pod) const;
  // Whether `pod` belonged to `target`: by its owners, else its labels, else its name.
  bool BelongsTo(std::string_view pod, const Owner& target, const kube::Selector& selector) const;

  std::map<std::string, PodFacts, std::less<>> pods;
  // The controllers of ReplicaSets, Jobs and ReplicationControllers, likewise with an empty name
  // for none.
  absl::flat_hash_map<Owner, Owner> parents;
};

// Narrows many targets down to the few that a pod could belong to.
class TargetIndex {
 public:
  void Add(int id, std::string_view name, const kube::Selector& selector);
  // Also offers `id` for the pods that have this owner at their top.
  void AddOwner(int id, const Owner& owner);

  // Sorted. They include each one for which BelongsTo is true.
  std::vector<int> CandidatesFor(const PodCatalog& catalog, std::string_view pod) const;

 private:
  // By how the names of a workload's pods start.
  absl::flat_hash_map<std::string, std::vector<int>> by_prefix_;
  kube::SelectorIndex<int> by_label_{FoldLabelKey};
};

}  // namespace vpa::usage
