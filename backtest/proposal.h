// The sizes that a workload's history calls for, for a person to apply as a patch.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "backtest/updater.h"
#include "engine/advice.h"
#include "engine/settings.h"
#include "hpa/outlook.h"
#include "usage/trace.h"

namespace vpa::backtest {

struct ContainerProposal {
  std::string name;
  bool init = false;
  // Known by its name to be added by a webhook, and so not in the template.
  bool injected = false;
  Values advice;  // missing too where there is no usage to go by
  // The latest in the history.
  usage::Reading request = usage::kNoReading;
  usage::Reading limit = usage::kNoReading;
  // Missing unless the limit must rise: it starves or kills, or is below the target.
  model::Usage higher_limit = model::kNoReading;
  // The safety guard that changed each target; kEstimate for none.
  model::PerResource<engine::Step> guards = {};
  bool short_history = false;
  int64_t oom_kills = 0;
  absl::Time first_sample;
  absl::Time last_sample;
};

struct Proposal {
  std::string ns;
  std::string name;
  std::string kind;  // from the pods' names if the trace does not say; empty if they do not either
  std::vector<ContainerProposal> containers;  // those that its last pods had
  // Its requests equal its limits, which must then move with them.
  bool guaranteed = false;
  // The trace's, and what it would have made of the past with the targets.
  std::shared_ptr<const hpa::Hpa> hpa;
  std::optional<hpa::Outlook> outlook;
};

// The safety guards run under either policy. Under an HPA, the targets are one step.
Proposal Propose(const usage::WorkloadTrace& trace, const engine::Options& options,
                 engine::Settings settings);

}  // namespace vpa::backtest
