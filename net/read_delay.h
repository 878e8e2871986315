// How long an HTTP client puts off reading, so that one wake-up serves several small replies.
#pragma once

#include <algorithm>
#include <cstddef>

#include "absl/time/time.h"

namespace vpa::net {

// Waking up costs more than a small reply does. So the delay follows the time that the server takes
// to answer the requests under way: any longer would leave it idle.
class ReadDelay {
 public:
  static constexpr absl::Duration kShortest = absl::Milliseconds(5);

  explicit ReadDelay(absl::Duration longest) : longest_(std::max(longest, kShortest)) {}

  // `awaited` counts the requests under way, but for watches.
  absl::Duration For(size_t awaited) const { return awaited == 0 ? longest_ : delay_; }

  // Call with what the reads after such a delay brought.
  void Note(size_t awaited, size_t answered, size_t bytes) {
    // That much may have filled the socket, and held the server up.
    constexpr size_t kBulkBytes = size_t{64} << 10;
    if (awaited == 0) return;
    const bool enough = 4 * answered >= 3 * awaited || bytes >= kBulkBytes;
    delay_ = std::clamp(delay_ * (enough ? 0.75 : 1.5), kShortest, longest_);
  }

  // Keeps it at its shortest from now on.
  void Shorten() { longest_ = delay_ = kShortest; }

 private:
  absl::Duration longest_;
  absl::Duration delay_ = kShortest;
};

}  // namespace vpa::net
