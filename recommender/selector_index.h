// Finds the VPAs whose selectors match a set of labels, without trying each one.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "kube/selector.h"
#include "recommender/vpa.h"

namespace vpa::recommender {

using VpaList = absl::InlinedVector<Vpa*, 1>;

class SelectorIndex {
 public:
  // `vpa` has a selector, which does not change until it is removed.
  void Add(Vpa& vpa);
  void Remove(Vpa& vpa);

  // Sorted by name.
  VpaList Matching(const kube::Labels& labels) const;

 private:
  // Each VPA is filed under the hash of one label that it requires, or under 0 if it has none.
  absl::flat_hash_map<uint64_t, VpaList> by_label_;
};

}  // namespace vpa::recommender
