// The adaptive policy reckons in logarithms, so that a margin means the same at every size.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "model/resource.h"
#include "policy/estimate.h"
#include "policy/settings.h"

namespace vpa::policy::adaptive {

// The natural logarithm of an amount. A difference of 0.1 is about 10%.
using Level = float;
// No data. Lower than every real level, so that std::max passes it over.
inline constexpr Level kNone = -1;
// Above the level of kMaxAmount with any margin.
inline constexpr Level kTop = 40;

inline bool Known(Level level) { return level >= 0; }

inline Level LevelOf(model::Amount amount) {
  return std::log(static_cast<float>(std::max<model::Amount>(amount, 1)));
}

// A difference of levels as a fraction. It goes through doubles, as the C library's expm1 for
// floats rounds differently on each architecture.
inline float FractionOf(Level difference) {
  return static_cast<float>(std::expm1(static_cast<double>(difference)));
}

// Rounds up.
inline model::Amount AmountAt(Level level) {
  return Known(level) ? model::ToAmount(std::ceil(std::exp(static_cast<double>(level)))) : 0;
}

// Minutes since a time before any sample.
using Minute = int32_t;
inline constexpr Minute kUnset = -1;
// Two centuries and a bit.
inline constexpr Minute kLastMinute = 110'000'000;

inline constexpr int kHoursPerDay = 24;
inline constexpr int kHoursPerWeek = 7 * kHoursPerDay;
inline constexpr int kMinutesPerHour = 60;
inline constexpr int kMinutesPerDay = kHoursPerDay * kMinutesPerHour;
// All replicas' samples are pooled in slots of this length.
inline constexpr int kSlotMinutes = 5;

// What the settings ask of a forecast.
struct Outlook {
  float cpu_caution() const { return tuning->cpu_caution[static_cast<int>(risk)]; }
  float memory_caution() const { return tuning->memory_caution[static_cast<int>(risk)]; }
  friend bool operator==(const Outlook&, const Outlook&) = default;

  const Tuning* tuning;
  Risk risk;
  bool lasting;  // see Inputs
};

// The highest of several claims on a request.
struct Need {
  void Cover(Level other_usage, Level margin, Basis why) {
    if (Known(other_usage) && other_usage + margin > level) {
      *this = {other_usage + margin, other_usage, why};
    }
  }
  Estimate ToEstimate() const {
    const model::Amount target = AmountAt(level);
    return {.lower = target,
            .target = target,
            .upper = target,
            .usage = AmountAt(usage),
            .margin = FractionOf(level - usage),
            .basis = basis};
  }

  Level level = kNone;
  Level usage = kNone;
  Basis basis = Basis::kNoData;
};

}  // namespace vpa::policy::adaptive
