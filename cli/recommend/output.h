// Proposed requests for people, for programs and for kubectl.
#pragma once

#include <span>
#include <string>

#include "backtest/proposal.h"

namespace vpa::cli {

std::string ProposalsTable(std::span<const backtest::Proposal> proposals);
std::string ProposalsJson(std::span<const backtest::Proposal> proposals);

// Whether a strategic merge patch can change the requests of this kind of workload. An unknown
// kind is taken to be a Deployment.
bool CanPatch(const backtest::Proposal& proposal);
// One line each. Memory is rounded up to a whole MiB.
std::string Patch(const backtest::Proposal& proposal);
std::string KubectlCommand(const backtest::Proposal& proposal);

}  // namespace vpa::cli
