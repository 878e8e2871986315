// Checks of one flag's value, whose errors name the flag and the fix.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace vpa::cli {

// OK if `holds`, else "--<flag>=<value> <advice>".
absl::Status Require(bool holds, std::string_view flag, const absl::AlphaNum& value,
                     std::string_view advice);
// Requires a duration from a millisecond to kLongestDuration.
absl::Status RequirePositive(std::string_view flag, absl::Duration value);
// Requires a finite number that is not negative.
absl::Status RequireAmount(std::string_view flag, double value);

}  // namespace vpa::cli
