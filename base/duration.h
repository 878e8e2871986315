// Durations as Go and Prometheus spell them.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace vpa {

// "1h30m", "1.5s", "-100ms" or "0". There is no unit above hours, and the limit is 292 years.
absl::StatusOr<absl::Duration> ParseGoDuration(std::string_view text);

// "8d" or "1w2d": whole numbers of y, w, d, h, m, s and ms, in that order.
absl::StatusOr<absl::Duration> ParsePrometheusDuration(std::string_view text);
// Cut to whole milliseconds; `duration` is not negative.
std::string FormatPrometheusDuration(absl::Duration duration);

}  // namespace vpa
