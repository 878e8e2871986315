// The flags that decide recommended values, shared by the service and every command that replays
// it.
#pragma once

#include "absl/status/status.h"
#include "base/flags.h"
#include "model/options.h"
#include "policy/settings.h"

namespace vpa::cli {

void AddEngineFlags(FlagSet& flags, model::Options& model, policy::Options& policy);

// Refuses values that cannot be meant, naming the flag and the fix.
absl::Status ValidateEngineFlags(const model::Options& model, const policy::Options& policy);

}  // namespace vpa::cli
