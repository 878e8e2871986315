#include "kube/flow_control.h"

#include <algorithm>
#include <chrono>
#include <random>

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

absl::Duration RandomDuration(absl::Duration least, absl::Duration most) {
  thread_local std::minstd_rand random(std::random_device{}());
  return least + (most - least) * std::uniform_real_distribution<double>()(random);
}

absl::Duration Backoff::Next() {
  const absl::Duration wait = RandomDuration(step_, step_ * 1.5);
  waited_ += step_;
  step_ = std::min(step_ * 2, absl::Seconds(waited_ < absl::Minutes(1) ? 2 : 30));
  return wait;
}

}  // namespace vpa::kube
