#include "policy/adaptive/memory_model.h"

#include <algorithm>
#include <cmath>

namespace vpa::policy::adaptive {
namespace {

const Margins& MemoryMargins() {
  static const Margins kMarginsOnOffer(0, 0.07F, 0.3F, 0.25F);
  return kMarginsOnOffer;
}

constexpr std::array kBases = {Basis::kDayPeak, Basis::kWeekPeak, Basis::kUsualPeak,
                               Basis::kQuietHours};

// Overruns are rare, so the record is long and the prior strong.
constexpr float kRecordHalfLifeHours = 30 * kHoursPerDay;
constexpr float kPriorDays = 22;
constexpr float kPriorHalfLifeDays = 5;
constexpr float kChangePrice = 0.03F;
// Less memory in the quiet hours means two resizes a day, and must save this much to be worth it.
constexpr float kShiftsHandicap = 0.2F;
constexpr int kShiftsAfterHours = 66;
constexpr int kGuardHours = 2;

constexpr float kVolatilityHalfLifeHours = 4.5F * kHoursPerDay;
constexpr Level kLargestStep = 0.4F;
// A climb is expected to go on by this share of its last step.
constexpr float kClimbShare = 0.8F;
constexpr Level kLargestClimb = 0.15F;
constexpr int kClimbMinutes = 2 * kMinutesPerHour;
constexpr float kPeakMarginUnits = 0.75F;

// About the margin that suits a container whose hourly peaks move by `volatility` on average:
// 3% if they are flat, 17% if they move by a tenth, and more in its first days.
float MarginUnit(float volatility, float watched_days) {
  const float settled = 0.033F + 0.13F * volatility / (volatility + 0.03F) + 0.33F * volatility;
  return settled * (1 + 1.8F * Decay(watched_days, 1.2F));
}

}  // namespace

bool MemoryModel::Add(Level usage) {
  const Level this_hour = hours_.At(0);
  if (usage <= this_hour) return false;
  const Level covered = std::max(spike_, this_hour);
  const Level expected = std::max(ensemble_.forecast(ensemble_.winner()), covered);
  for (int forecast = 0; Known(expected) && usage > covered && forecast < kForecasts; ++forecast) {
    const float excess = (usage - ensemble_.forecast(forecast)) / unit_;
    float& worst = worst_[forecast];
    if (excess <= worst) continue;
    ensemble_.ChargeOverrun(MemoryMargins(), forecast, excess, 1);
    if (worst > kUncharged) ensemble_.ChargeOverrun(MemoryMargins(), forecast, worst, -1);
    worst = excess;
  }
  // In the first hour a new high is more likely another replica than a climb.
  if (Known(forecasts_[kWeekPeak]) && usage > expected) {
    const Level heading = usage + kClimbShare * std::min(usage - expected, kLargestClimb);
    if (heading > climb_) {
      climb_ = heading;
      climb_for_ = kClimbMinutes;
    }
  }
  hours_.Set(0, usage);
  Advise();
  return true;
}

void MemoryModel::EndSlot(Level peak, int minutes) {
  ensemble_.Watch(Days(minutes));
  climb_for_ = std::max(climb_for_ - minutes, 0);
  if (climb_for_ == 0) climb_ = kNone;
  sustained_ = std::max(sustained_, std::min({peak, last_slots_[0], last_slots_[1]}));
  last_slots_ = {peak, last_slots_[0]};
  Advise();
}

void MemoryModel::Advance(int hours, bool new_day) {
  // Only an hour with slots was watched; others are filled in from elsewhere.
  const Level peak = Known(last_slots_[0]) ? hours_.At(0) : kNone;
  if (Known(peak) && Known(last_hour_)) {
    const float kept = Decay(1, kVolatilityHalfLifeHours);
    steps_ = steps_ * kept + std::min(std::abs(peak - last_hour_), kLargestStep);
    step_count_ = step_count_ * kept + 1;
  }
  last_hour_ = peak;
  hours_.Advance(hours);
  ensemble_.Forget(Decay(1, kRecordHalfLifeHours));
  if (new_day) worst_.fill(kUncharged);
  sustained_ = kNone;
  if (hours > 2) {
    last_slots_.fill(kNone);
    climb_ = kNone;
  }
}

void MemoryModel::Plan(const RiskCosts& costs, bool revise_day) {
  // One imagined step of 2% stands in until there are real ones.
  unit_ = MarginUnit((steps_ + 0.02F) / (step_count_ + 1), ensemble_.watched());

  std::array peaks = hours_.DailyPeaks(/*quiet_only=*/false);
  const Level plateau = hours_.Quantile(3, 0.4F);
  forecasts_.fill(std::ranges::max(peaks));
  if (Known(peaks[0])) forecasts_[kDayPeak] = hours_.Peak(1, kHoursPerDay + 1);
  forecasts_[kUsualPeak] = forecasts_[kShifts] = std::max(QuantileOf(peaks, 0.5F), plateau);

  Level quiet_peak = kNone;
  if (hours_.CountKnown(Hours::kOldest) >= kShiftsAfterHours) {
    if (revise_day) hours_.FindQuietHours(kGuardHours);
    std::array quiet_peaks = hours_.DailyPeaks(/*quiet_only=*/true);
    quiet_peak = QuantileOf(quiet_peaks, 0.5F);
  }
  const bool quiet = Known(quiet_peak) && hours_.IsQuiet(0);
  if (quiet) forecasts_[kShifts] = std::max(quiet_peak, plateau);
  Advise();
  Choose(costs, quiet_peak);

  // The busy hours' peak is no surprise, and need not be covered into the quiet ones.
  int spike_hours = costs.spike_hours;
  if (quiet && ensemble_.winner() == kShifts) {
    for (spike_hours = 0; spike_hours < costs.spike_hours; ++spike_hours) {
      if (!hours_.IsQuiet(spike_hours + 1)) break;
    }
  }
  spike_ = hours_.Peak(1, spike_hours);
}

// The prior asks how each forecast, as it stands now, would have fared on the remembered days.
void MemoryModel::Choose(const RiskCosts& costs, Level quiet_peak) {
  const std::array peaks = hours_.DailyPeaks(/*quiet_only=*/false);
  const std::array quiet_peaks = hours_.DailyPeaks(/*quiet_only=*/true);
  const bool has_record = HasRecord(hours_, ensemble_.watched());
  std::array<std::array<Prior::Miss, Hours::kDays>, kForecasts> misses;
  std::array<Prior, kForecasts> priors;
  for (int forecast = 0; forecast < kForecasts; ++forecast) {
    const bool shifts = forecast == kShifts;
    const Level level = ensemble_.forecast(shifts ? kUsualPeak : forecast);
    size_t count = 0;
    for (int day = 0; day < Hours::kDays; ++day) {
      if (!Known(peaks[day])) continue;
      Level excess = peaks[day] - level;
      if (shifts) excess = std::max(excess, quiet_peaks[day] - quiet_peak);
      misses[forecast][count++] = {excess / unit_,
                                   Decay(static_cast<float>(day), kPriorHalfLifeDays)};
    }
    priors[forecast] = {.eligible = has_record || forecast == kWeekPeak,
                        .level = level,
                        .misses = std::span(misses[forecast]).first(count)};
  }
  Prior& shifts = priors[kShifts];
  shifts.eligible = has_record && Known(quiet_peak);
  shifts.handicap = kShiftsHandicap * costs.resize_cost_factor;
  shifts.level += std::log(std::lerp(1.0F, std::exp(std::min(quiet_peak - shifts.level, 0.0F)),
                                     static_cast<float>(hours_.quiet_hours()) / kHoursPerDay));
  ensemble_.Choose(MemoryMargins(), priors,
                   {.overrun = costs.memory_overrun,
                    .change = kChangePrice * costs.resize_cost_factor,
                    .prior_days = kPriorDays,
                    .margin_unit = unit_});
}

void MemoryModel::Advise() {
  for (int forecast = 0; forecast < kForecasts; ++forecast) {
    const bool follows_spikes = forecast <= kWeekPeak || !Known(forecasts_[forecast]);
    ensemble_.Advise(forecast,
                     std::max(forecasts_[forecast], follows_spikes ? hours_.At(0) : sustained_));
  }
}

DesiredTarget MemoryModel::Desired(const RiskCosts& costs) const {
  DesiredTarget desired;
  desired.Cover(ensemble_.forecast(ensemble_.winner()),
                std::max(ensemble_.margin(MemoryMargins()) + costs.memory_padding, 0.0F) * unit_,
                kBases[ensemble_.winner()]);
  desired.Cover(std::max({spike_, hours_.At(0), climb_}), PeakMargin(costs), Basis::kRecentPeak);
  desired.Cover(WeeklyPeak(), PeakMargin(costs) / 2, Basis::kWeeklyPeak);
  return desired;
}

float MemoryModel::Cost(Level request, const RiskCosts& costs) const {
  const float margin = (request - ensemble_.forecast(ensemble_.winner())) / unit_;
  const Level usual =
      ensemble_.Mean(ensemble_.winner()) + ensemble_.margin(MemoryMargins()) * unit_;
  return std::exp(request - usual) +
         costs.memory_overrun * ensemble_.Risk(MemoryMargins(), margin - costs.memory_padding);
}

Level MemoryModel::WeeklyPeak() const { return hours_.WeeklyPeak(1, 3, /*repeated=*/false); }

Level MemoryModel::PeakMargin(const RiskCosts& costs) const {
  return (kPeakMarginUnits + costs.memory_padding) * unit_;
}

void MemoryModel::Transfer(StateIo& io) {
  hours_.Transfer(io);
  ensemble_.Transfer(io);
  io.Each(forecasts_, kNone, kTop);
  io.Each(worst_, kUncharged, -kUncharged);
  io.Field(steps_, 0, 1000);
  io.Field(step_count_, 0, 1000);
  io.Field(unit_, 0.01F, 1);
  io.Each(last_slots_, kNone, kTop);
  io.Levels(last_hour_, sustained_, spike_, climb_);
  io.Field(climb_for_, 0, kClimbMinutes);
}

}  // namespace vpa::policy::adaptive
