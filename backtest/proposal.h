// The requests that a policy arrives at by the end of a workload's history.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "backtest/updater.h"
#include "engine/settings.h"
#include "usage/trace.h"

namespace vpa::backtest {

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

Proposal Propose(const usage::WorkloadTrace& trace, const engine::Options& options,
                 engine::Settings settings);

}  // namespace vpa::backtest
