// Client-side throttling.
#pragma once

#include "absl/time/time.h"
#include "net/event_loop.h"

namespace vpa::kube {

struct RateLimit {
  double qps = 50;  // not positive: unlimited
  int burst = 100;
};

// Starts full.
class TokenBucket {
 public:
  explicit TokenBucket(RateLimit limit);

  // Takes a token and returns zero, or takes none and returns how long until there is one.
  absl::Duration TryTake(net::SteadyTime now);

 private:
  double qps_;
  double burst_;
  double tokens_;
  net::SteadyTime updated_;
};

}  // namespace vpa::kube
