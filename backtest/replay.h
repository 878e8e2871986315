// Plays one workload's trace through the engine.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "backtest/updater.h"
#include "engine/settings.h"
#include "engine/workload.h"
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
  // `trace` and `options` must outlive it.
  Replay(const usage::WorkloadTrace& trace, const engine::Options& options,
         engine::Settings settings);

  // Feeds the workload all the samples of the next timestamp. Returns false if there are none left.
  bool Step(absl::FunctionRef<void(const Played&)> visit);
  // That timestamp.
  int64_t time_ms() const { return time_ms_; }

  // What the service would advise now.
  engine::Advice Advise() const { return workload_.Advise(); }

 private:
  const usage::WorkloadTrace& trace_;
  engine::Workload workload_;
  std::vector<std::span<const usage::Sample>> unplayed_;  // for each container
  int64_t time_ms_ = 0;
};

struct ContainerProposal {
  std::string name;
  bool init = false;
  Values advice;                               // missing too where there is no usage to go by
  usage::Reading request = usage::kNoReading;  // the latest in the history
  absl::Time first_sample;
  absl::Time last_sample;
};

struct Proposal {
  std::string ns;
  std::string name;
  std::string kind;  // from the pods' names if the trace does not say; empty if they do not either
  std::vector<ContainerProposal> containers;  // those that its last pods had
};

// The requests that a policy arrives at by the end of a workload's history.
Proposal Propose(const usage::WorkloadTrace& trace, const engine::Options& options,
                 engine::Settings settings);

}  // namespace vpa::backtest
