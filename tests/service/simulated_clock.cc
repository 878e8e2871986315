#include "tests/service/simulated_clock.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace vpa::recommender {

void SimulatedClock::Advance(absl::Duration duration) {
  AdvanceUntil([] { return false; }, duration);
}

bool SimulatedClock::AdvanceUntil(absl::FunctionRef<bool()> done, absl::Duration limit) {
  const SteadyTime end = now_ + absl::ToChronoNanoseconds(limit);
  while (true) {
    const SteadyTime next = loop_.RunOnce();
    if (done()) return true;
    if (now_ >= end) return false;
    now_ = std::min(next, end);
  }
}

bool SimulatedClock::Await(absl::FunctionRef<bool()> done) {
  const SteadyTime deadline = System().Steady() + std::chrono::minutes(1);
  // HttpClient needs a poll between a timer and one that it starts with no delay. The loop gives it
  // that only if time has moved.
  tick_ = std::chrono::nanoseconds(1);
  while (!done() && System().Steady() < deadline) {
    const SteadyTime next = loop_.RunOnce();
    if (next <= now_ + std::chrono::milliseconds(10)) now_ = std::max(now_, next);
    std::this_thread::yield();
  }
  tick_ = {};
  return done();
}

}  // namespace vpa::recommender
