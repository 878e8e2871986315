// Plays one workload's trace through the service's own model and policy.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "model/options.h"
#include "model/workload.h"
#include "policy/recommend.h"
#include "policy/settings.h"
#include "usage/feeder.h"
#include "usage/trace.h"

namespace vpa::backtest {

// A sample as it is played.
struct Played {
  size_t container;  // an index into WorkloadTrace::containers
  const usage::Sample& sample;
  int64_t covers_ms;  // the time that it stands for
};

class Replay {
 public:
  // The arguments must outlive it.
  Replay(const usage::WorkloadTrace& trace, const model::Options& model,
         const policy::Settings& settings, const policy::Options& policy);

  // Feeds the model all the samples of the next timestamp. Returns false if there are none left.
  bool Step(absl::FunctionRef<void(const Played&)> visit);
  // That timestamp.
  int64_t time_ms() const { return time_ms_; }

  // What the service would recommend now. Its histories are valid until the next step.
  policy::Recommendation Recommend() const {
    return policy::Recommend(workload_, settings_, policy_);
  }

 private:
  const usage::WorkloadTrace& trace_;
  const policy::Settings& settings_;
  const policy::Options& policy_;
  model::Workload workload_;
  usage::Feeder feeder_;
  std::vector<std::span<const usage::Sample>> unplayed_;  // for each container
  int64_t time_ms_ = 0;
};

}  // namespace vpa::backtest
