#include "cli/flag_checks.h"

#include <cmath>

#include "histogram/instant.h"

namespace vpa::cli {

absl::Status Require(bool holds, std::string_view flag, const absl::AlphaNum& value,
                     std::string_view advice) {
  if (holds) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("--", flag, "=", value, " ", advice));
}

absl::Status RequirePositive(std::string_view flag, absl::Duration value) {
  return Require(value >= absl::Milliseconds(1) && value <= kLongestDuration, flag,
                 absl::FormatDuration(value), "must be from 1ms to 20 years");
}

absl::Status RequireAmount(std::string_view flag, double value) {
  return Require(std::isfinite(value) && value >= 0, flag, value, "must be 0 or more");
}

}  // namespace vpa::cli
