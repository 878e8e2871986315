// The minutes of a week that a cron schedule covers.
#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include "absl/time/time.h"

namespace vpa::capacity {

// From Sunday, 00:00.
using WeekMinutes = std::bitset<size_t{7} * 24 * 60>;

// Those within `duration` of a time that `schedule` names in every week, so none for a schedule
// that picks days of the month or months. Nothing if it is not a schedule.
std::optional<WeekMinutes> CoveredMinutes(std::string_view schedule, absl::Duration duration);

}  // namespace vpa::capacity
