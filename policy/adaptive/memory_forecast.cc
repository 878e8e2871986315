#include "policy/adaptive/memory_forecast.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace vpa::policy::adaptive {
namespace {

// A peak may come this many hours from its usual time: a late start, and a change of the clocks.
constexpr int kSlackHours = 3;
constexpr size_t kRecentHours = kHoursPerDay + kSlackHours;
// From Thursday evening to Tuesday morning.
constexpr int kLongWeekendHours = 112;
// A resize covers what is due this soon, so that no second one is needed.
constexpr int kLookAheadHours = 6;
constexpr int kDropHours = 36;
// Two peaks that are this close are the same one.
constexpr Level kAlike = 0.05F;

}  // namespace

void MemoryForecast::Add(int age, Level usage) {
  if (usage <= this_hour_) return;
  // In the first hour a new high is more likely another replica than a climb.
  if (Known(recent_)) climb_ = std::max(climb_, usage - std::max(recent_, this_hour_));
  this_hour_ = usage;
  peaks_.Raise(age, usage);
}

void MemoryForecast::Advance(int hours) {
  if (hours > 0) peaks_.Advance(WithoutIdleWeeks(hours));
  this_hour_ = kNone;
  climb_ = 0;
  assumed_hours_ = std::max(assumed_hours_ - hours, 0);
  if (assumed_hours_ == 0) assumed_ = kNone;
}

void MemoryForecast::Assume(Level peak) {
  assumed_ = std::max(assumed_, peak);
  assumed_hours_ = kForecastHours;
}

void MemoryForecast::Merge(const MemoryForecast& other, int lag) {
  peaks_.Merge(other.peaks_, lag);
  this_hour_ = std::max(this_hour_, other.peaks_.At(-lag));
}

void MemoryForecast::Plan(int age, const Outlook& outlook) {
  const Tuning& tuning = *outlook.tuning;
  std::array<Level, kForecastHours> known;
  size_t count = 0;
  for (int hour = 0; hour <= decltype(peaks_)::kOldest && count < known.size(); ++hour) {
    if (hour != age && HasHour(hour)) known[count++] = peaks_.At(hour);
  }
  const std::span<Level> hours =
      SinceDrop(std::span(known).first(count), tuning.drop_height, kDropHours);
  recent_ = usual_ = old_ = kNone;
  Level spread = 0;
  if (!hours.empty()) {
    recent_ = std::ranges::max(hours.first(std::min(hours.size(), kRecentHours)));
    const Level reach = recent_ + tuning.old_peak_reach * outlook.memory_caution();
    const Level peak = std::ranges::max(hours);
    const auto median = hours.begin() + std::ssize(hours) / 2;
    std::ranges::nth_element(hours, median);
    usual_ = std::min(*median, reach);
    old_ = std::min(peak, reach);
    spread = peak - *median;
  }
  margin_ = (tuning.flat_margin + tuning.uneven_margin * spread / (spread + tuning.uneven_scale)) *
            outlook.memory_caution();
  week_ = peaks_.Peak(0, age + 8 * kHoursPerDay);

  // After a lasting drop, the small waves of the old level are not expected back.
  const Level height = tuning.peak_height * (hours.size() < count ? 2.5F : 1);
  due_later_ = DuePeak(age, outlook.lasting ? kHoursPerWeek : kLookAheadHours, height);
  due_soon_ = outlook.lasting ? due_later_ : DuePeak(age, kSlackHours, height);
}

Level MemoryForecast::DuePeak(int age, int ahead, Level height) const {
  const auto around = [&](int hour) { return peaks_.Peak(hour - kSlackHours, hour + kSlackHours); };
  Level due = recent_;
  // Weighs the hours that lie `days` before the coming ones. `seen_again` gives how high the peak
  // was on another occasion.
  const auto consider = [&](int days, int oldest, auto seen_again) {
    const int same_time = age + days * kHoursPerDay;
    for (int hour = std::max(same_time - ahead, age + 1);
         hour <= std::min(same_time + kSlackHours, age + oldest); ++hour) {
      const Level peak = peaks_.At(hour);
      if (peak <= due || !peaks_.StoodOut(hour, peak, height)) continue;
      due = std::max(due, std::min(peak, seen_again(hour) + kAlike));
    }
  };
  constexpr int kAny = decltype(peaks_)::kOldest;

  // It came last week. Or the week before and on some other day, so last week was a holiday.
  consider(7, kAny, [](int) { return kTop; });
  consider(14, kAny, [&](int hour) {
    Level other = kNone;
    for (int same = hour % kHoursPerDay; same <= kAny; same += kHoursPerDay) {
      if (std::abs(same - hour) > 2 * kHoursPerDay) other = std::max(other, around(same));
    }
    return other;
  });
  // It came on two days running, no longer ago than a long weekend.
  for (int days = ahead < kHoursPerDay ? 2 : 5; days <= 5; ++days) {
    consider(days, kLongWeekendHours, [&](int hour) { return around(hour + kHoursPerDay); });
  }
  return due > recent_ ? due : kNone;
}

Estimate MemoryForecast::Predict(float days, const Outlook& outlook,
                                 Evidence::Memory& evidence) const {
  const Tuning& tuning = *outlook.tuning;
  const Level margin =
      margin_ * (1 + (tuning.young_factor - 1) * std::exp2(1 - std::max(days, 1.0F)));
  const Level peak_margin = margin * tuning.peak_share;
  const Level recent = std::max(recent_, this_hour_);
  evidence.recent_peak = AmountAt(recent);
  evidence.week_peak = AmountAt(std::max(week_, recent));
  evidence.due_soon = AmountAt(std::max(due_soon_, assumed_));
  evidence.due_later = AmountAt(std::max(due_later_, assumed_));
  evidence.margin = FractionOf(peak_margin);
  evidence.least_margin = FractionOf(peak_margin * tuning.urgent_share);

  Need need;
  need.Cover(usual_, margin, Basis::kUsualPeak);
  need.Cover(recent, peak_margin + std::min(climb_, tuning.most_climb), Basis::kRecentPeak);
  need.Cover(old_, peak_margin, Basis::kWeekPeak);
  return need.ToEstimate();
}

void MemoryForecast::Transfer(StateIo& io) {
  peaks_.Transfer(io);
  io.Levels(this_hour_, assumed_);
  io.Field(climb_, 0, kTop);
  io.Field(assumed_hours_, 0, kForecastHours);
}

}  // namespace vpa::policy::adaptive
