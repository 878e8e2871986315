// Plays a workload whose HPA sets the number of pods, from the total demand in its trace.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "backtest/limits.h"
#include "engine/workload.h"
#include "model/size.h"
#include "usage/trace.h"

namespace vpa::backtest {

// Over the scored time.
struct Replicas {
  int32_t least = 0;
  int32_t most = 0;
  double mean = 0;
  // The share of the time at maxReplicas.
  double at_max = 0;
};

// One container of one simulated pod.
struct ScaledSample {
  size_t container;  // an index into WorkloadTrace::containers
  int64_t time_ms;
  int64_t covers_ms;
  usage::Reading demand;
  model::Size size;
  Limited limited;
  bool resized;  // just now
};

// Pods share the CPU evenly, and each needs the memory that the recorded ones did. The HPA goes by
// the step before, and scales down only after five minutes.
class ScaledTrace {
 public:
  // `trace` has an HPA, and must outlive this.
  explicit ScaledTrace(const usage::WorkloadTrace& trace);

  struct Listener {
    absl::FunctionRef<void(const ScaledSample&)> sample;
    absl::FunctionRef<void(int64_t time_ms, const engine::Advice&)> advice;
  };
  // From `from_ms` on, pods follow the advice of `workload`. With none they keep the recorded
  // sizes.
  Replicas Play(engine::Workload* workload, int64_t from_ms, const Listener& listener) const;

 private:
  class Run;
  // One container in one step.
  struct Total {
    double pods = 0;
    double nanocores = 0;
    double bytes = 0;  // of the average pod
    int64_t most_bytes = 0;
    uint16_t oom_kills = 0;
    const usage::Origin* origin = nullptr;  // the latest; null if it had no sample
  };
  struct Step {
    int64_t time_ms;
    std::vector<Total> containers;
  };

  const usage::WorkloadTrace& trace_;
  int64_t step_ms_;
  std::vector<Step> steps_;
};

}  // namespace vpa::backtest
