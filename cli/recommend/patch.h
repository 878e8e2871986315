// The patches of `snug recommend`, which must do without seeing the pod templates.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "backtest/proposal.h"
#include "base/json.h"

namespace vpa::cli {

// Leaves out what is missing.
Json AmountsJson(const model::Usage& amounts);

// Empty if it can be patched. `end` is that of the whole history.
std::string WhyNoPatch(const backtest::Proposal& proposal, absl::Time end);
// A strategic merge patch.
Json PatchJson(const backtest::Proposal& proposal);
// A line for each container, since the API server refuses a whole patch that names an injected one.
std::string KubectlCommands(const backtest::Proposal& proposal);

// Where `snug plan` would hold back.
std::vector<std::string> Cautions(std::span<const backtest::Proposal> proposals);

}  // namespace vpa::cli
