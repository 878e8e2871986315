#include "recommender/selector_index.h"

#include <algorithm>
#include <limits>

#include "absl/hash/hash.h"

namespace vpa::recommender {

void SelectorIndex::Add(Vpa& vpa) {
  // The emptiest file, so that a label that all VPAs share does not collect them all.
  uint64_t best = 0;
  size_t fewest = std::numeric_limits<size_t>::max();
  vpa.selector->ForEachRequiredLabel([&](std::string_view key, std::string_view value) {
    const uint64_t hash = absl::HashOf(key, value);
    const auto found = by_label_.find(hash);
    if (const size_t count = found == by_label_.end() ? 0 : found->second.size(); count < fewest) {
      best = hash;
      fewest = count;
    }
  });
  by_label_[best].push_back(&vpa);
}

void SelectorIndex::Remove(Vpa& vpa) {
  const auto remove = [&](uint64_t hash) {
    const auto found = by_label_.find(hash);
    if (found == by_label_.end()) return;
    VpaList& vpas = found->second;
    vpas.erase(std::remove(vpas.begin(), vpas.end(), &vpa), vpas.end());
    if (vpas.empty()) by_label_.erase(found);
  };
  remove(0);
  vpa.selector->ForEachRequiredLabel(
      [&](std::string_view key, std::string_view value) { remove(absl::HashOf(key, value)); });
}

VpaList SelectorIndex::Matching(const kube::Labels& labels) const {
  VpaList matches;
  const auto check = [&](uint64_t hash) {
    const auto found = by_label_.find(hash);
    if (found == by_label_.end()) return;
    for (Vpa* vpa : found->second) {
      if (vpa->selector->Matches(labels)) matches.push_back(vpa);
    }
  };
  check(0);
  labels.ForEach(
      [&](std::string_view key, std::string_view value) { check(absl::HashOf(key, value)); });
  std::ranges::sort(matches, {}, &Vpa::name);
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return matches;
}

}  // namespace vpa::recommender
