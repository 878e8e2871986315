// A hash set of owning pointers, found by a key that each element already holds.
#pragma once

#include <cstddef>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"

namespace vpa::recommender {

// `Pointer`'s element has key(), which returns a `Key` and never changes.
template <typename Pointer, typename Key>
class KeyedSet {
 public:
  using Element = typename Pointer::element_type;

  // Null if absent.
  Element* Find(Key key) const {
    const auto found = set_.find(key);
    return found == set_.end() ? nullptr : found->get();
  }
  // No element has its key yet.
  Element& Add(Pointer element) { return **set_.insert(std::move(element)).first; }
  // Safe while iterating, if the iterator has already moved past `element`.
  void Erase(const Element& element) { set_.erase(set_.find(element.key())); }

  auto begin() const { return set_.begin(); }
  auto end() const { return set_.end(); }
  size_t size() const { return set_.size(); }
  bool empty() const { return set_.empty(); }

 private:
  static Key KeyOf(const Pointer& element) { return element->key(); }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): used within the same expression
  static Key KeyOf(Key key) { return key; }

  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& a) const { return absl::HashOf(KeyOf(a)); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return KeyOf(a) == KeyOf(b); }
  };

  absl::flat_hash_set<Pointer, Hash, Equal> set_;
};

}  // namespace vpa::recommender
