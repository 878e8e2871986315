#include "kube/token_bucket.h"

#include <algorithm>
#include <chrono>

namespace vpa::kube {

TokenBucket::TokenBucket(RateLimit limit)
    : qps_(limit.qps), burst_(std::max(limit.burst, 1)), tokens_(burst_) {}

absl::Duration TokenBucket::TryTake(net::SteadyTime now) {
  if (qps_ <= 0) return absl::ZeroDuration();
  if (now > updated_) {
    const double seconds = std::chrono::duration<double>(now - updated_).count();
    tokens_ = std::min(burst_, tokens_ + seconds * qps_);
    updated_ = now;
  }
  // Less than the clock can show is no wait at all.
  const absl::Duration wait = absl::Seconds((1 - tokens_) / qps_);
  if (wait >= absl::Nanoseconds(1)) return wait;
  tokens_ -= 1;
  return absl::ZeroDuration();
}

}  // namespace vpa::kube
