// The source of time, so that tests can advance it.
#pragma once

#include <chrono>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace vpa {

// For timers and deadlines. Samples and objects carry an absl::Time instead.
using SteadyTime = std::chrono::steady_clock::time_point;

// The system's, unless overridden. Thread-safe.
class Clock {
 public:
  static const Clock& System() {
    static const Clock kClock;
    return kClock;
  }

  virtual ~Clock() = default;
  virtual absl::Time WallTime() const { return absl::Now(); }
  virtual SteadyTime Steady() const { return std::chrono::steady_clock::now(); }
};

}  // namespace vpa
