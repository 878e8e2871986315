// The stock VPA admission controller and updater, for the pods of one workload.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/advice.h"
#include "model/observation.h"
#include "model/resource.h"

namespace vpa::backtest {

// One container's advice in millicores and bytes. Missing for a resource that has none.
struct Values {
  static Values Of(const engine::ContainerAdvice& advice);
  friend bool operator==(const Values&, const Values&) = default;

  model::Usage target = model::kNoReading;
  model::Usage lower = model::kNoReading;
  model::Usage upper = model::kNoReading;
};

// Containers are indexes, the same in every argument.
class SimulatedPod {
 public:
  // Admits it at the targets.
  SimulatedPod(std::span<const Values> advice, int64_t time_ms);

  // Notes that the pod has that container, whose own spec requests `own`. Returns the request in
  // force, which is missing if there is none.
  model::Usage RequestOf(size_t container, const model::Usage& own);
  void NoteKill(int64_t time_ms);

  // The whole pod goes to the targets if a request is outside its bounds, if it is 12 hours old
  // and its sums are 10% off, or if a run of under 10 minutes was OOM-killed. A resize `in_place`
  // leaves its age alone. Returns whether any request changed.
  bool Follow(std::span<const Values> advice, int64_t time_ms, bool in_place);

 private:
  struct Container {
    model::Usage set = model::kNoReading;  // by the admission controller or the updater
    model::Usage request = model::kNoReading;
    bool present = false;
  };

  bool IsDue(std::span<const Values> advice, int64_t time_ms) const;

  std::vector<Container> containers_;
  int64_t started_ms_;
  int64_t run_started_ms_;
  bool quick_kill_ = false;
};

}  // namespace vpa::backtest
