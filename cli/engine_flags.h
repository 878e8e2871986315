// The flags that decide recommended values, shared by the service and every command that replays
// it.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/flags.h"
#include "model/options.h"
#include "policy/settings.h"

namespace vpa::cli {

void AddEngineFlags(FlagSet& flags, model::Options& model, policy::Options& policy);

// Refuses values that cannot be meant, naming the flag and the fix.
absl::Status ValidateEngineFlags(const model::Options& model, const policy::Options& policy);

// For checks of one flag: OK if `holds`, else "--<flag>=<value> <advice>".
absl::Status Require(bool holds, std::string_view flag, const absl::AlphaNum& value,
                     std::string_view advice);
// Requires a duration from a millisecond to kLongestDuration.
absl::Status RequirePositive(std::string_view flag, absl::Duration value);

}  // namespace vpa::cli
