#include "policy/adaptive/cpu_forecast.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

namespace vpa::policy::adaptive {
namespace {

// Which of an hour's twelve slots each rank is, from the top, and how many of them it stands for.
constexpr std::array<int, CpuForecast::kRanks> kRankPlaces = {0, 1, 3, 7};
constexpr std::array<float, CpuForecast::kRanks> kRankWeights = {1, 1.5F, 3, 6.5F};
constexpr int kBusyRank = 2;
constexpr int kLongestSilenceHours = 6;
constexpr int kDropHours = 8;
constexpr size_t kHalfDay = kHoursPerDay / 2;
constexpr int kNewHeightMinutes = 15;
constexpr size_t kDailySightings = 3;

// Weights of usage, in steps of 2% down from a little above the highest.
class Distribution {
 public:
  explicit Distribution(Level highest) : top_(StepOf(highest) + kRoom) {}

  void Add(Level level, float weight) {
    const int bucket = std::min(top_ - StepOf(level), kBuckets - kReach - 1);
    weights_[bucket] += weight;
    total_ += weight;
  }

  // The lowest level that usage passes for no more than that share of the time.
  Level PassedBy(float share) const {
    int bucket = 0;
    for (float above = 0; above <= share * total_ && bucket < kBuckets - 1;) {
      above += weights_[++bucket];
    }
    return LevelAt(bucket - 1);
  }

  // From `least` up, the level at which reserving more costs more than the shortage that it saves.
  Level Cheapest(Level least, float short_price, float softness) const {
    // The part of the usage so many buckets down that counts as a shortage.
    std::array<float, 2 * kReach + 1> counted;
    for (int down = -kReach; down <= kReach; ++down) {
      counted[down + kReach] =
          1 / (1 + std::exp((static_cast<float>(down) - 0.5F) * kStep / softness));
    }
    float lowest_cost = std::numeric_limits<float>::infinity();
    int cheapest = kReach;
    float far_above = 0;
    for (int bucket = kReach; bucket < kBuckets - kReach && LevelAt(bucket) >= least; ++bucket) {
      float shortage = far_above;
      for (size_t i = 0; i < counted.size(); ++i) {
        shortage += counted[i] * weights_[bucket - kReach + i];
      }
      const float cost = short_price * shortage / total_ - static_cast<float>(bucket) * kStep;
      if (cost < lowest_cost) {
        lowest_cost = cost;
        cheapest = bucket;
      }
      far_above += weights_[bucket - kReach];
    }
    return LevelAt(cheapest);
  }

 private:
  static constexpr Level kStep = 0.02F;
  static constexpr int kBuckets = 512;
  static constexpr int kReach = 6;
  static constexpr int kRoom = 2 * kReach + 1;

  static int StepOf(Level level) { return static_cast<int>(level * (1 / kStep)); }

  Level LevelAt(int bucket) const { return static_cast<float>(top_ - bucket) * kStep; }

  const int top_;
  std::array<float, kBuckets> weights_ = {};
  float total_ = 0;
};

}  // namespace

void CpuForecast::AddSlot(Level usage, int minutes, const Outlook& outlook) {
  if (slot_count_ < kSlotsPerHour) slots_[slot_count_++] = kNone;
  Level rest = usage;
  for (Level& slot : std::span(slots_).first(slot_count_)) {
    if (rest > slot) std::swap(rest, slot);
  }
  latest_ = {usage, latest_[0], latest_[1]};
  const bool above = Known(plan_.level) && usage > plan_.level;
  minutes_above_ = above ? std::min(minutes_above_ + minutes, kMinutesPerDay) : 0;
  const Level sustained = minutes < kNewHeightMinutes ? std::ranges::min(latest_) : usage;
  new_height_ = above && (new_height_ || (minutes_above_ >= kNewHeightMinutes &&
                                          sustained > highest_ + outlook.tuning->surge_height));
}

void CpuForecast::EndHour(int age) {
  if (slot_count_ == 0) return;
  Ranks ranks;
  for (int rank = 0; rank < kRanks; ++rank) {
    ranks[rank] = slots_[kRankPlaces[rank] * slot_count_ / kSlotsPerHour];
  }
  RaiseHour(age, ranks);
  slots_ = {};
  slot_count_ = 0;
}

void CpuForecast::Advance(int hours) {
  for (auto& rank : ranks_) rank.Advance(std::min(hours, kLongestSilenceHours));
  medians_.Advance(WithoutIdleWeeks(hours));
}

void CpuForecast::RaiseHour(int age, const Ranks& ranks) {
  for (int rank = 0; rank < kRanks; ++rank) ranks_[rank].Raise(age, ranks[rank]);
  medians_.Raise(age, ranks.back());
}

void CpuForecast::Merge(const CpuForecast& other, int lag) {
  for (int rank = 0; rank < kRanks; ++rank) ranks_[rank].Merge(other.ranks_[rank], lag);
  medians_.Merge(other.medians_, lag);
}

void CpuForecast::Plan(int age, const Outlook& outlook) {
  const Tuning& tuning = *outlook.tuning;
  std::array<int, kForecastHours> ages;
  std::array<Level, kForecastHours> medians;
  size_t count = 0;
  for (int hour = 0; hour < kForecastHours; ++hour) {
    if (!HasHour(hour)) continue;
    ages[count] = hour;
    medians[count++] = ranks_.back().At(hour);
  }
  plan_ = {};
  quiet_ = kNone;
  highest_ = ranks_[0].Peak(age + 2, kForecastHours);
  weekly_ = WeeklyPeak(age, outlook);
  busy_ = ranks_[kBusyRank].Peak(0, kForecastHours);
  if (count == 0) return;
  count = SinceDrop(std::span(medians).first(count), tuning.drop_height, kDropHours).size();

  Level top = 0;
  for (const auto& rank : ranks_) top = std::max(top, rank.Peak(0, ages[count - 1]));
  const auto distribution_of = [&](std::span<const int> hours, float decay) {
    Distribution distribution(top);
    float weight = 1;
    for (const int hour : hours) {
      for (int rank = 0; rank < kRanks; ++rank) {
        distribution.Add(ranks_[rank].At(hour), weight * kRankWeights[rank]);
      }
      weight *= decay;
    }
    return distribution;
  };
  const std::span<const int> hours = std::span(ages).first(count);
  const Distribution all = distribution_of(hours, std::exp2(-1 / tuning.cpu_half_life));
  const float caution = std::max(outlook.cpu_caution(), 1.0F);
  Level least = all.PassedBy(tuning.cpu_most_short / caution);
  Level bursts = count >= 2 * kHalfDay ? kTop : kNone;
  for (size_t from = 0; from + kHalfDay <= std::min(count, 4 * kHalfDay); from += kHalfDay) {
    const Distribution half = distribution_of(hours.subspan(from, kHalfDay), 1);
    bursts = std::min(bursts, half.PassedBy(tuning.burst_share / caution));
  }
  least = std::max(least, bursts);
  const Level level =
      all.Cheapest(least, tuning.cpu_short_price * outlook.cpu_caution(), tuning.cpu_softness);
  plan_ = {std::max(level, 0.0F), 0, Basis::kDayHigh};
  for (const int hour : hours) {
    for (const auto& rank : ranks_) {
      if (rank.At(hour) <= level) plan_.usage = std::max(plan_.usage, rank.At(hour));
    }
  }
  if (count >= kDailySightings * kHoursPerDay && !outlook.lasting) PlanDay(age, outlook);
}

void CpuForecast::PlanDay(int age, const Outlook& outlook) {
  std::array<Level, kHoursPerWeek / kHoursPerDay> peaks;
  for (int day = 0; day < std::ssize(peaks); ++day) {
    peaks[day] = medians_.Peak(day * kHoursPerDay, (day + 1) * kHoursPerDay - 1);
  }
  std::ranges::sort(peaks, std::greater());
  const Level peak = peaks[kDailySightings - 1];
  const Level bar = peak - outlook.tuning->quiet_depth;
  const auto level_at = [&](int hour) { return std::max(ranks_[1].At(hour), medians_.At(hour)); };
  // By age, within a day. Busy hours may come two early or one late.
  std::bitset<kHoursPerDay> busy;
  for (int hour = 0; hour < kHoursPerWeek; ++hour) {
    if (level_at(hour) <= bar) continue;
    for (const int shift : {-1, 0, 1, 2}) busy.set((hour + shift + kHoursPerDay) % kHoursPerDay);
  }
  if (busy.count() > kHalfDay) return;
  plan_.Cover(peak, outlook.tuning->cpu_peak_margin, Basis::kWeeklyPeak);
  for (int hour = 0; hour < kForecastHours && !busy[age % kHoursPerDay]; ++hour) {
    if (!busy[hour % kHoursPerDay]) quiet_ = std::max(quiet_, level_at(hour));
  }
}

Level CpuForecast::WeeklyPeak(int age, const Outlook& outlook) const {
  if (outlook.lasting) {  // what a tenth of the last week's hours passed
    std::array<Level, kHoursPerWeek> week;
    for (int hour = 0; hour < kHoursPerWeek; ++hour) week[hour] = medians_.At(age + hour);
    auto* const tenth = week.begin() + std::ranges::count_if(week, Known) / 10;
    std::ranges::nth_element(week, tenth, std::greater());
    return *tenth;
  }
  const auto weeks_ago = [&](int weeks) {
    return medians_.Peak(age + weeks * kHoursPerWeek - 2, age + weeks * kHoursPerWeek + 1);
  };
  const Level level = std::min(weeks_ago(1), weeks_ago(2));
  return medians_.StoodOut(age + kHoursPerWeek, level, outlook.tuning->cpu_weekly_height) ? level
                                                                                          : kNone;
}

Estimate CpuForecast::Predict(Level open_slot, const Outlook& outlook) const {
  const Tuning& tuning = *outlook.tuning;
  const bool surges = new_height_ || static_cast<float>(minutes_above_) >= tuning.surge_minutes;
  const Level surge = surges ? std::max(latest_[0], latest_[1]) : kNone;
  Need need = plan_;
  if (Known(quiet_) && std::min(latest_[0], latest_[1]) <= plan_.level - tuning.quiet_depth) {
    need = {quiet_ + tuning.cpu_peak_margin, quiet_, Basis::kQuietHours};
  }
  if (!Known(need.level)) {
    const Level so_far = slot_count_ > 0 ? slots_[0] : kNone;
    need.Cover(std::max(so_far, open_slot), tuning.cpu_peak_margin, Basis::kRecentHours);
  }
  need.Cover(surge, tuning.cpu_peak_margin, Basis::kSurge);
  need.Cover(weekly_, tuning.cpu_peak_margin,
             outlook.lasting ? Basis::kDayHigh : Basis::kWeeklyPeak);
  Estimate estimate = need.ToEstimate();
  estimate.least = AmountAt(std::max(surge, weekly_) - tuning.cpu_urgent_gap);
  return estimate;
}

Level CpuForecast::Busy() const {
  const int place = kRankPlaces[kBusyRank];
  return std::max({busy_, weekly_, slot_count_ > place ? slots_[place] : kNone});
}

void CpuForecast::Transfer(StateIo& io) {
  for (auto& rank : ranks_) rank.Transfer(io);
  medians_.Transfer(io);
  io.Field(slot_count_, 0, kSlotsPerHour);
  for (Level& slot : std::span(slots_).first(slot_count_)) io.Levels(slot);
  io.Levels(latest_[0], latest_[1], latest_[2]);
  io.Field(minutes_above_, 0, kMinutesPerDay);
  io.Flags(new_height_);
}

}  // namespace vpa::policy::adaptive
