// Narrows many selectors down to the few that could match a set of labels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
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
  // For labels whose keys are not spelt as in the selectors.
  using Respell = std::string (*)(std::string_view key);

  explicit SelectorIndex(Respell respell = nullptr) : respell_(respell) {}

  void Add(Id id, const Selector& selector) {
    // The emptiest buckets, so that a label that all selectors share does not collect them all.
    Buckets best = {kNoLabel};
    size_t fewest = SIZE_MAX;
    selector.ForEachNeededKey([&](std::string_view key, std::span<const std::string_view> values) {
      Buckets own = BucketsOf(key, values);
      size_t count = 0;
      for (const uint64_t hash : own) {
        if (const auto found = buckets_.find(hash); found != buckets_.end())
          count += found->second.size();
      }
      if (count >= fewest) return;
      best = std::move(own);
      fewest = count;
      has_bare_keys_ |= values.empty();
    });
    for (const uint64_t hash : best) buckets_[hash].push_back(id);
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
    selector.ForEachNeededKey([&](std::string_view key, std::span<const std::string_view> values) {
      std::ranges::for_each(BucketsOf(key, values), remove);
    });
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
      if (has_bare_keys_) visit_bucket(absl::HashOf(key));
    });
  }

 private:
  using Buckets = absl::InlinedVector<uint64_t, 2>;

  // For selectors that need no label, and so match most pods.
  static constexpr uint64_t kNoLabel = 0;

  Buckets BucketsOf(std::string_view key, std::span<const std::string_view> values) const {
    const std::string respelt = respell_ != nullptr ? respell_(key) : "";
    if (respell_ != nullptr) key = respelt;
    if (values.empty()) return {absl::HashOf(key)};
    Buckets buckets;
    for (const std::string_view value : values) buckets.push_back(absl::HashOf(key, value));
    return buckets;
  }

  // Each id is kept under one key that its selector needs: with each of the values that will do, or
  // bare if any will.
  absl::flat_hash_map<uint64_t, absl::InlinedVector<Id, 1>> buckets_;
  Respell respell_;
  bool has_bare_keys_ = false;
};

}  // namespace vpa::kube
