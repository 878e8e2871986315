// What /health-check answers.
#pragma once

#include <chrono>
#include <mutex>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace vpa::recommender {

// Always healthy until StartMonitoring, so that start-up and standby pass. Thread-safe.
class Health {
 public:
  using SteadyTime = std::chrono::steady_clock::time_point;

  struct Limits {
    absl::Duration max_inactivity = absl::Minutes(5);
    absl::Duration max_failing_time = absl::Minutes(15);
  };

  explicit Health(Limits limits) : limits_(limits) {}

  void StartMonitoring(SteadyTime now);
  void StopMonitoring();
  void NoteLoop(bool succeeded, SteadyTime now);

  // An error gives the ages of both the last loop and the last successful one.
  absl::Status Check(SteadyTime now) const;

 private:
  const Limits limits_;
  mutable std::mutex mutex_;  // guards the rest
  bool monitoring_ = false;
  SteadyTime activity_;
  SteadyTime success_;
};

}  // namespace vpa::recommender
