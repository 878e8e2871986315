// When the next request may go: client-side throttling, and backoff after failures.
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

// A uniformly random duration from `least` to `most`.
absl::Duration RandomDuration(absl::Duration least, absl::Duration most);

// Doubles from 0.1 s, but rests at 2 s for the first minute, so that a restarted API server is
// noticed within seconds; then doubles on to 30 s. Each wait is up to half longer, at random.
class Backoff {
 public:
  absl::Duration Next();
  void Reset() { *this = {}; }

 private:
  absl::Duration step_ = absl::Milliseconds(100);
  absl::Duration waited_;
};

}  // namespace vpa::kube
