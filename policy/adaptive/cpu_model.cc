#include "policy/adaptive/cpu_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpa::policy::adaptive {
namespace {

const Margins& CpuMargins() {
  static const Margins kMarginsOnOffer(-0.05F, 0.03F, 0.022F, 0.014F);
  return kMarginsOnOffer;
}

constexpr std::array kBases = {Basis::kRecentHours, Basis::kDayMedian,    Basis::kDayHigh,
                               Basis::kDayPeak,     Basis::kDailyProfile, Basis::kQuietHours};

constexpr float kRecordHalfLifeHours = 4 * kHoursPerDay;
constexpr float kPriorDays = 0.25F;
constexpr float kChangePrice = 0.025F;
// Being short right now counts this much beside the record.
constexpr float kPresentWeight = 0.3F;
// Favours the forecast that serves until there is a record.
constexpr float kChallengerHandicap = 0.015F;

// Usage this far over the request is a surge after kSurgeMinutes; any less, after kCreepMinutes.
constexpr float kSurgeHeight = 0.5F;
constexpr int kSurgeMinutes = 15;
constexpr int kCreepMinutes = 35;
// A surge is over when usage has been this much lower for a share of the time that it lasted.
constexpr Level kLull = 0.4F;
constexpr float kLullShare = 0.15F;
constexpr int kShortestLullMinutes = 5;
constexpr float kPatienceHalfLifeHours = kHoursPerWeek;
// Over a surge or a weekly peak.
constexpr Level kLeastPeakMargin = 0.05F;
constexpr Level kMostPeakMargin = 0.09F;

}  // namespace

bool CpuModel::Add(Level usage, int minutes, Level held) {
  if (Known(ensemble_.forecast(kHigh))) {
    ensemble_.Watch(Days(minutes));
    for (int forecast = 0; forecast < kForecasts; ++forecast) {
      ensemble_.ChargeOverrun(CpuMargins(), forecast, usage - ensemble_.forecast(forecast),
                              Days(minutes));
    }
  }
  // An hour counts as the level that it passed a quarter of the time, which ignores brief spikes.
  Level rest = usage;
  for (Level& high : highest_) {
    if (rest > high) std::swap(rest, high);
  }
  hours_.Set(0, highest_[std::min(++slots_ / 4, 2)]);

  const bool surged = Known(held) && FollowSurge(usage, minutes, held);
  previous_ = usage;
  Advise();
  return surged;
}

bool CpuModel::FollowSurge(Level usage, int minutes, Level held) {
  const auto learn_burst = [&](int length) {
    if (length <= kCreepMinutes) patience_ = std::max(patience_, static_cast<float>(length));
  };
  if (usage > held) {
    short_for_ += minutes;
  } else {
    if (previous_ > held + kSurgeHeight) learn_burst(short_for_);
    short_for_ = 0;
  }
  const bool steep = std::min(usage, previous_) > held + kSurgeHeight &&
                     short_for_ >= kSurgeMinutes && static_cast<float>(short_for_) > patience_ + 2;
  if (steep || short_for_ >= kCreepMinutes) {
    if (!Known(surge_)) surge_for_ = short_for_;
    surge_ = std::max(usage, previous_);
    short_for_ = lull_for_ = 0;
    return true;
  }
  if (!Known(surge_)) return false;
  surge_for_ += minutes;
  lull_for_ = usage < surge_ - kLull ? lull_for_ + minutes : 0;
  const int lasted = surge_for_ - lull_for_;
  if (surge_for_ > kMinutesPerDay || static_cast<float>(lull_for_ - kShortestLullMinutes) >
                                         kLullShare * static_cast<float>(lasted)) {
    learn_burst(lasted);
    surge_ = kNone;
  }
  return false;
}

void CpuModel::Advance(int hours) {
  hours_.Advance(hours);
  highest_.fill(kNone);
  slots_ = 0;
  ensemble_.Forget(Decay(1, kRecordHalfLifeHours));
  patience_ *= Decay(1, kPatienceHalfLifeHours);
  if (hours > 2) {
    previous_ = surge_ = kNone;
    short_for_ = 0;
  }
}

void CpuModel::Plan(const RiskCosts& costs, bool revise_day) {
  const bool has_record = HasRecord(hours_, watched());
  forecasts_.fill(hours_.Quantile(has_record ? kHoursPerDay : Hours::kOldest, 0.8F));
  const auto set = [&](Forecast forecast, Level level) {
    if (Known(level)) forecasts_[forecast] = level;
  };
  set(kRecent, hours_.Quantile(6, 0.5F));
  set(kMedian, hours_.Quantile(kHoursPerDay, 0.5F));
  set(kPeak, hours_.Peak(1, kHoursPerDay + 1));
  if (has_record) {
    if (revise_day) hours_.FindQuietHours(0);
    set(kProfile, Profile(costs.look_ahead));
    std::array quiet_peaks = hours_.DailyPeaks(/*quiet_only=*/true);
    set(kShifts, hours_.IsQuiet(0) ? QuantileOf(quiet_peaks, 0.5F)
                                   : hours_.Quantile(3 * kHoursPerDay, 0.9F));
  }
  Advise();

  std::array<Prior, kForecasts> priors;
  for (int forecast = 0; forecast < kForecasts; ++forecast) {
    // Forecasts that move through the day are not to win just because it is night.
    priors[forecast] = {.eligible = has_record || forecast == kHigh,
                        .level = forecasts_[kHigh],
                        .handicap = forecast == kHigh ? 0 : kChallengerHandicap};
  }
  ensemble_.Choose(CpuMargins(), priors,
                   {.overrun = costs.cpu_shortfall,
                    .change = kChangePrice * costs.resize_cost_factor,
                    .prior_days = kPriorDays});
}

// The coming hours on recent days, shifted by most of what today has differed from those days.
Level CpuModel::Profile(int look_ahead) const {
  const auto usual = [&](int age) { return hours_.DailyQuantile(age + kHoursPerDay, 5, 0.5F); };
  Level peak = kNone;
  for (int ahead = 0; ahead <= look_ahead; ++ahead) peak = std::max(peak, usual(-ahead));
  if (!Known(peak)) return kNone;
  std::array<Level, 3> shifted;
  for (int age = 1; age <= 3; ++age) {
    const bool comparable = Known(usual(age)) && Known(hours_.At(age));
    const Level shift = comparable ? 0.7F * (hours_.At(age) - usual(age)) : 0;
    shifted[age - 1] = std::clamp(peak + shift, 0.0F, kTop);
  }
  return QuantileOf(shifted, 0.5F);
}

void CpuModel::Advise() {
  for (int forecast = 0; forecast < kForecasts; ++forecast) {
    const Level level = Known(forecasts_[forecast]) ? forecasts_[forecast] : hours_.At(0);
    ensemble_.Advise(forecast, std::max(level, surge_));
  }
}

DesiredTarget CpuModel::Desired() const {
  const Level usage = ensemble_.forecast(ensemble_.winner());
  const Level margin = ensemble_.margin(CpuMargins());
  DesiredTarget desired;
  if (usage == surge_) {
    desired.Cover(usage, std::clamp(margin, kLeastPeakMargin, kMostPeakMargin), Basis::kSurge);
  } else {
    desired.Cover(usage, std::max(margin, -usage), kBases[ensemble_.winner()]);
  }
  desired.Cover(surge_, kLeastPeakMargin, Basis::kSurge);
  desired.Cover(WeeklyPeak(), kLeastPeakMargin, Basis::kWeeklyPeak);
  return desired;
}

float CpuModel::Cost(Level request, const RiskCosts& costs) const {
  const Level usual = ensemble_.Mean(ensemble_.winner()) + ensemble_.margin(CpuMargins());
  const float expected =
      ensemble_.Risk(CpuMargins(), request - ensemble_.forecast(ensemble_.winner()));
  const float now = previous_ > request ? 1 : 0;
  return std::exp(request - usual) + costs.cpu_shortfall * std::lerp(expected, now, kPresentWeight);
}

Level CpuModel::WeeklyPeak() const { return hours_.WeeklyPeak(0, 2, /*repeated=*/true); }

void CpuModel::Transfer(StateIo& io) {
  hours_.Transfer(io);
  ensemble_.Transfer(io);
  io.Each(forecasts_, kNone, kTop);
  io.Each(highest_, kNone, kTop);
  io.Levels(previous_, surge_);
  for (int32_t* count : {&slots_, &short_for_, &surge_for_, &lull_for_}) {
    io.Field(*count, 0, 2 * kMinutesPerDay);
  }
  io.Field(patience_, 0, kMinutesPerDay);
}

}  // namespace vpa::policy::adaptive
