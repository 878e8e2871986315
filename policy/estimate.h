// What a policy makes of one resource's history, before floors, rounding and caps.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/resource.h"

namespace vpa::policy {

// The usage that a target rests on. The adaptive policy stores these numbers: add at the end.
enum class Basis : uint8_t {
  kPercentile,  // classic's only one
  kNoData,
  // The forecasts that compete.
  kRecentHours,
  kDayMedian,
  kDayHigh,
  kDayPeak,
  kWeekPeak,
  kUsualPeak,
  kDailyProfile,
  kQuietHours,
  // What overrules the winner.
  kSurge,
  kRecentPeak,
  kWeeklyPeak,
  kOomKill,
  kGrowthCap,
};

// A name for programs, which never changes.
std::string_view NameOf(Basis basis);
// A phrase that completes "the target rests on ...".
std::string_view Describe(Basis basis);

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
  // a day from the first sample to the last for adaptive.
  double confidence = 0;
  Basis basis = Basis::kPercentile;

  // Never true of classic, whose statuses are upstream's.
  bool IsYoung() const { return basis != Basis::kPercentile && confidence < 1; }
  bool IsGrowthCapped() const { return basis == Basis::kGrowthCap; }
};

}  // namespace vpa::policy
