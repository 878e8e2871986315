// The requests that a policy arrives at by the end of a workload's history.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "backtest/updater.h"
#include "model/options.h"
#include "policy/settings.h"
#include "usage/trace.h"

namespace vpa::backtest {

struct ContainerProposal {
  std::string name;
  bool init = false;
  Advice advice;
  usage::Reading request = usage::kNoReading;  // the latest in the history
  model::PerResource<bool> measured = {};      // if not, the advice is only a floor
  absl::Time first_sample;
  absl::Time last_sample;
};

struct Proposal {
  std::string ns;
  std::string name;
  std::string kind;  // from the pods' names if the trace does not say; empty if they do not either
  std::vector<ContainerProposal> containers;  // those that its last pods had
};

Proposal Propose(const usage::WorkloadTrace& trace, const model::Options& model,
                 const policy::Settings& settings, const policy::Options& policy);

}  // namespace vpa::backtest
