// The flags that decide recommended values, shared by the service and every command that replays
// it.
#pragma once

#include "absl/status/status.h"
#include "base/flags.h"
#include "engine/settings.h"

namespace vpa::cli {

void AddEngineFlags(FlagSet& flags, engine::Options& options);

// Refuses values that cannot be meant, naming the flag and the fix.
absl::Status ValidateEngineFlags(const engine::Options& options);

// For a command that has one policy for every workload: refuses the flags of the other.
absl::Status RefuseOtherPolicysFlags(const FlagSet& flags, const engine::Options& options);

}  // namespace vpa::cli
