// Finds which of the pods that Prometheus knows, living or not, belong to which VPAs.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "recommender/cluster/namespace.h"
#include "recommender/cluster/vpa.h"
#include "usage/pod_catalog.h"

namespace vpa::recommender {

// It works in short steps, between which VPAs and pods may change or go.
class PodMatcher {
 public:
  // `catalog` must outlive it. It and `vpas` are of one namespace.
  PodMatcher(const usage::PodCatalog& catalog, std::vector<std::weak_ptr<Vpa>> vpas);

  // Does the next step, and returns whether that was the last. `ns` is null if it has gone.
  bool Step(const Namespace* ns);

  // For an index into `vpas`. The names are the catalog's, and sorted.
  std::span<const std::string_view> PodsOf(size_t vpa) const { return targets_[vpa].pods; }
  // Those that belong to any VPA.
  size_t matched_pods() const { return matched_pods_; }

 private:
  struct Target {
    absl::flat_hash_set<usage::Owner> owners;  // of the VPA's present pods
    std::vector<std::string_view> pods;
  };

  // Both return how many VPAs and pods they looked at.
  size_t IndexNextVpa();
  size_t MatchPod(std::string_view pod, const Namespace* ns);
  // Whether a pod that has gone was the VPA's.
  bool Claims(int id, std::string_view pod) const;

  const usage::PodCatalog& catalog_;
  const std::vector<std::weak_ptr<Vpa>> vpas_;
  std::vector<Target> targets_;               // for each VPA indexed so far
  absl::flat_hash_map<const Vpa*, int> ids_;  // the keys may dangle
  usage::TargetIndex index_;
  decltype(usage::PodCatalog::pods)::const_iterator next_pod_;
  size_t matched_pods_ = 0;
};

}  // namespace vpa::recommender
