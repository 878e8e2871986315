// A time in eight bytes with inline arithmetic, for state that is kept per container.
#pragma once

#include <chrono>

#include "absl/time/time.h"

namespace vpa {

using Nanos = std::chrono::nanoseconds;
using Instant = std::chrono::sys_time<Nanos>;

// Earlier than every real time. Compare with it, but do no arithmetic on it.
inline constexpr Instant kNever = Instant::min();

// With times in this range and durations up to kLongestDuration, no sum or difference overflows.
inline constexpr absl::Time kEarliestTime = absl::FromUnixSeconds(-631'152'000);  // 1950
inline constexpr absl::Time kLatestTime = absl::FromUnixSeconds(5'680'281'600);   // 2150
inline constexpr absl::Duration kLongestDuration = absl::Hours(24 * 365 * 20);

// Times before the range become kNever; those after it, its end.
inline Instant ToInstant(absl::Time time) {
  if (time < kEarliestTime) return kNever;
  return Instant(Nanos(absl::ToUnixNanos(time < kLatestTime ? time : kLatestTime)));
}

inline absl::Time ToTime(Instant instant) {
  if (instant == kNever) return absl::InfinitePast();
  return absl::FromUnixNanos(instant.time_since_epoch().count());
}

}  // namespace vpa
