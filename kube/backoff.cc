#include "kube/backoff.h"

#include <algorithm>
#include <random>

namespace vpa::kube {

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
