// Finds the VPAs of one namespace that select a pod.
#pragma once

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "kube/labels.h"
#include "kube/selector_index.h"
#include "recommender/cluster/vpa.h"

namespace vpa::recommender {

using VpaList = absl::InlinedVector<Vpa*, 1>;

class VpaIndex {
 public:
  // `vpa` has a selector, which does not change until it is removed.
  void Add(Vpa& vpa) { index_.Add(&vpa, *vpa.selector()); }
  void Remove(Vpa& vpa) { index_.Remove(&vpa, *vpa.selector()); }

  // Sorted by name.
  VpaList Matching(const kube::Labels& labels) const {
    VpaList matches;
    index_.ForEachCandidate(labels, [&](Vpa* vpa) {
      if (vpa->selector()->Matches(labels)) matches.push_back(vpa);
    });
    std::ranges::sort(matches, {}, &Vpa::name);
    matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
    return matches;
  }

 private:
  kube::SelectorIndex<Vpa*> index_;
};

}  // namespace vpa::recommender
