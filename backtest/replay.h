// Plays one workload's trace through the engine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/settings.h"
#include "engine/workload.h"
#include "usage/trace.h"

namespace vpa::backtest {

// A sample as it is played.
struct Played {
  size_t container;  // an index into WorkloadTrace::containers
  const usage::Sample& sample;
  const usage::Origin& origin;
  // What the engine gets: as recorded, unless the caller changes it.
  model::Observation observed;
  model::Size size;
  int64_t covers_ms = 0;  // the time that it stands for, once it is fed
};

// `settings` for the workload of that trace.
engine::Settings WithSidecars(const usage::WorkloadTrace& trace, engine::Settings settings);

class Replay {
 public:
  // The arguments must outlive it.
  Replay(const usage::WorkloadTrace& trace, engine::Workload& workload);

  // Feeds the workload all the samples of the next timestamp, and shows each before and after.
  // Returns false if there are none left.
  bool Step(absl::FunctionRef<void(Played&)> before, absl::FunctionRef<void(const Played&)> after);
  // That timestamp.
  int64_t time_ms() const { return time_ms_; }

 private:
  const usage::WorkloadTrace& trace_;
  engine::Workload& workload_;
  std::vector<std::span<const usage::Sample>> unplayed_;  // for each container
  int64_t time_ms_ = 0;
};

}  // namespace vpa::backtest
