// Restores the histories of a cluster's VPAs from their checkpoints.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "checkpoint/format.h"
#include "cli/kubectl.h"
#include "cli/vpa_set.h"

namespace vpa::cli {

// For the VPAs whose checkpoints name a policy or a risk.
using PolicyNotes = std::map<const recommender::Vpa*, checkpoint::PolicyNote>;

enum class Restoring : uint8_t { kAlways, kIfItHasDemand, kNever };

// `choose` is asked about each checkpoint of `vpas`. One that is malformed is skipped, with a
// warning.
absl::StatusOr<PolicyNotes> RestoreCheckpoints(
    Kubectl& kubectl, const VpaSet& vpas, absl::Time now,
    absl::FunctionRef<Restoring(const recommender::Vpa&, std::string_view container)> choose =
        [](const recommender::Vpa&, std::string_view) { return Restoring::kAlways; });

}  // namespace vpa::cli
