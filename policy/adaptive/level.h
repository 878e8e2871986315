// The adaptive policy reckons in logarithms, so that a margin means the same at every size.
#pragma once

#include <algorithm>
#include <cmath>

#include "model/resource.h"

namespace vpa::policy::adaptive {

// The natural logarithm of an amount. A difference of 0.1 is about 10%.
using Level = float;
// No data. Lower than every real level, so that std::max passes it over.
inline constexpr Level kNone = -1;
// Above the level of kMaxAmount with any margin.
inline constexpr Level kTop = 40;

inline bool Known(Level level) { return level >= 0; }

inline Level LevelOf(double amount) { return std::log(static_cast<float>(std::max(amount, 1.0))); }

// Rounds up.
inline model::Amount AmountAt(Level level) {
  return Known(level) ? model::ToAmount(std::ceil(std::exp(static_cast<double>(level)))) : 0;
}

inline constexpr int kHoursPerDay = 24;
inline constexpr int kHoursPerWeek = 7 * kHoursPerDay;
inline constexpr int kMinutesPerHour = 60;
inline constexpr int kMinutesPerDay = kHoursPerDay * kMinutesPerHour;

inline float Days(int minutes) { return static_cast<float>(minutes) / kMinutesPerDay; }

// What is left of 1 after `time`.
inline float Decay(float time, float half_life) { return std::exp2(-time / half_life); }

}  // namespace vpa::policy::adaptive
