// How long to wait between attempts that keep failing.
#pragma once

#include "absl/time/time.h"

namespace vpa::kube {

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
