// Finds the first node with room for a pod, without visiting the full ones.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

namespace vpa::capacity {

// A segment tree of maxima, over places that are numbered from 0.
class RoomIndex {
 public:
  // Millicores and bytes. The default holds nothing.
  struct Room {
    int64_t cpu = -1;
    int64_t memory = -1;
  };

  explicit RoomIndex(size_t places = 0)
      : first_leaf_(std::bit_ceil(places)), most_(2 * first_leaf_) {}

  void Set(size_t place, Room room) {
    size_t at = first_leaf_ + place;
    for (most_[at] = room; at > 1; at /= 2) {
      const Room& own = most_[at];
      const Room& other = most_[at ^ 1];
      most_[at / 2] = {std::max(own.cpu, other.cpu), std::max(own.memory, other.memory)};
    }
  }

  // Offers `take` the places that have `wanted`, in order, until it returns true.
  void Offer(Room wanted, absl::FunctionRef<bool(size_t place)> take) const {
    for (size_t at = 1; at != 0;) {
      const bool has_room = most_[at].cpu >= wanted.cpu && most_[at].memory >= wanted.memory;
      if (has_room && at < first_leaf_) {
        at *= 2;
        continue;
      }
      if (has_room && take(at - first_leaf_)) return;
      // On to the nearest subtree on the right, or to 0 if there is none.
      at >>= std::countr_one(at);
      at += at != 0 ? 1 : 0;
    }
  }

 private:
  size_t first_leaf_;
  std::vector<Room> most_;
};

}  // namespace vpa::capacity
