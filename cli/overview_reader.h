// Reads an Overview from a cluster's VPAs, pods and checkpoints.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "cli/kubectl.h"
#include "cli/policy_in_use.h"
#include "explain/explain.h"
#include "overview/overview.h"
#include "recommender/options.h"

namespace vpa::cli {

// One VPA, or with no name all in the chosen namespaces. With no `detail`, checkpoints are not read
// and there are no reasons. Only the VPAs must be readable: what else is not becomes a gap.
absl::Status ReadOverview(Kubectl& kubectl, const recommender::Options& options, GivenPolicy given,
                          const std::string& name, std::optional<explain::Detail> detail,
                          overview::Overview& overview);

}  // namespace vpa::cli
