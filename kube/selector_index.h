// Narrows many selectors down to the few that could match a set of labels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "kube/labels.h"
#include "kube/selector.h"

namespace vpa::kube {

// An `Id` is a small value that stands for a selector, which the index does not keep.
template <typename Id>
class SelectorIndex {
 public:
  void Add(Id id, const Selector& selector) {
    // The emptiest bucket, so that a label that all selectors share does not collect them all.
    uint64_t best = kNoLabel;
    size_t fewest = SIZE_MAX;
    selector.ForEachRequiredLabel([&](std::string_view key, std::string_view value) {
      const uint64_t hash = absl::HashOf(key, value);
      const auto found = buckets_.find(hash);
      if (const size_t count = found == buckets_.end() ? 0 : found->second.size(); count < fewest) {
        best = hash;
        fewest = count;
      }
    });
    buckets_[best].push_back(id);
  }

  // `selector` is as it was for Add.
  void Remove(Id id, const Selector& selector) {
    const auto remove = [&](uint64_t hash) {
      const auto found = buckets_.find(hash);
      if (found == buckets_.end()) return;
      auto& ids = found->second;
      ids.erase(std::remove(ids.begin(), ids.end(), id), ids.end());
      if (ids.empty()) buckets_.erase(found);
    };
    remove(kNoLabel);
    selector.ForEachRequiredLabel(
        [&](std::string_view key, std::string_view value) { remove(absl::HashOf(key, value)); });
  }

  // Visits every id whose selector matches `labels`, and some whose selector does not.
  template <typename Visit>
  void ForEachCandidate(const Labels& labels, Visit visit) const {
    const auto visit_bucket = [&](uint64_t hash) {
      const auto found = buckets_.find(hash);
      if (found == buckets_.end()) return;
      for (const Id& id : found->second) visit(id);
    };
    visit_bucket(kNoLabel);
    labels.ForEach([&](std::string_view key, std::string_view value) {
      visit_bucket(absl::HashOf(key, value));
    });
  }

 private:
  // For selectors that require no label.
  static constexpr uint64_t kNoLabel = 0;

  // Each id is kept under the hash of one label that its selector requires.
  absl::flat_hash_map<uint64_t, absl::InlinedVector<Id, 1>> buckets_;
};

}  // namespace vpa::kube
