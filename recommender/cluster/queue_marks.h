// Which of a RequestQueue's priorities an object already waits in.
#pragma once

#include <cstdint>

namespace vpa::recommender {

class QueueMarks {
 public:
  // False, and no change, if it already waits at this priority.
  bool Enter(int priority) {
    if ((bits_ & (1U << priority)) != 0) return false;
    bits_ |= 1U << priority;
    return true;
  }
  bool any() const { return bits_ != 0; }
  void Leave(int priority) { bits_ &= ~(1U << priority); }

 private:
  uint8_t bits_ = 0;
};

}  // namespace vpa::recommender
