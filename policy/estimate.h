// What a policy makes of one resource's history, before floors, rounding and caps.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

#include "model/resource.h"

namespace vpa::policy {

// The usage that a target rests on.
enum class Basis : uint8_t {
  kPercentile,  // classic's only one
  kNoData,
  kRecentHours,
  kDayHigh,
  kSurge,
  kUsualPeak,
  kRecentPeak,
  kWeekPeak,
  kWeeklyPeak,
  kOomKill,
  kGrowthCap,
  kQuietHours,
};

// In the order of Basis.
inline constexpr struct BasisText {
  std::string_view name;
  std::string_view description;
} kBasisTexts[] = {
    {"percentile", "a percentile of the decayed history"},
    {"no_data", "no samples yet"},
    {"recent_hours", "usage in the last few hours"},
    {"day_high", "usage in the busier hours"},
    {"surge", "a surge that is under way"},
    {"usual_peak", "the usual peak of an hour"},
    {"recent_peak", "the last day's peak"},
    {"week_peak", "a peak of the last few days"},
    {"weekly_peak", "a peak that recurs and is due"},
    {"oom_kill", "the bump after an OOM kill"},
    {"growth_cap", "demand beyond the cap on growth per day"},
    {"quiet_hours", "usage in the quiet hours of each day"},
};
static_assert(std::size(kBasisTexts) == static_cast<size_t>(Basis::kQuietHours) + 1);

// A name for programs, which never changes.
inline std::string_view NameOf(Basis basis) { return kBasisTexts[static_cast<int>(basis)].name; }
// A phrase that completes "the target rests on ...".
inline std::string_view Describe(Basis basis) {
  return kBasisTexts[static_cast<int>(basis)].description;
}

struct Estimate {
  // The updater resizes a pod whose request lies outside the bounds.
  model::Amount lower = 0;
  model::Amount target = 0;
  model::Amount upper = 0;

  // How the target came about: it is `usage` plus that fraction of it, which is negative when
  // growth is capped. `percentile` is only for Basis::kPercentile.
  double percentile = 0;
  model::Amount usage = 0;
  double margin = 0;
  // How much history there is; 1 is one confidence interval of steady samples for classic, and
  // a day for adaptive.
  double confidence = 0;
  Basis basis = Basis::kPercentile;
  // A request below this should not wait for a resize to pay.
  model::Amount least = 0;

  bool IsGrowthCapped() const { return basis == Basis::kGrowthCap; }
};

}  // namespace vpa::policy
