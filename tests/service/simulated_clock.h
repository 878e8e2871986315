// A clock that moves only when told to, and the event loop that runs on it.
#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "base/clock.h"
#include "net/event_loop.h"

namespace vpa::recommender {

// It jumps from timer to timer, so each runs exactly when it is due. For one thread only.
class SimulatedClock : public Clock {
 public:
  explicit SimulatedClock(absl::Time start) : start_(start) {}

  absl::Time WallTime() const override { return start_ + elapsed(); }
  SteadyTime Steady() const override { return now_ += tick_; }
  absl::Duration elapsed() const { return absl::FromChrono(now_ - kOrigin); }
  net::EventLoop& loop() { return loop_; }

  void Advance(absl::Duration duration);
  // Stops as soon as `done`. Returns false if `limit` passes first.
  bool AdvanceUntil(absl::FunctionRef<bool()> done, absl::Duration limit);
  // For what real sockets bring about: runs the loop until `done`, and moves on only to timers that
  // are a few milliseconds away. Returns false after a minute of real time.
  bool Await(absl::FunctionRef<bool()> done);

 private:
  // Not zero, which code may take for "never".
  static constexpr SteadyTime kOrigin{std::chrono::hours(1)};

  const absl::Time start_;
  mutable SteadyTime now_ = kOrigin;
  std::chrono::nanoseconds tick_{0};  // what each reading adds
  net::EventLoop loop_{*this};
};

}  // namespace vpa::recommender
