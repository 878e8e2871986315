#include "policy/adaptive/hours.h"

#include <algorithm>
#include <cmath>

namespace vpa::policy::adaptive {
namespace {

constexpr uint16_t kLevelBits = 0x3fff;
constexpr uint16_t kStoodOut = 0x4000;
constexpr uint16_t kRepeated = 0x8000;
constexpr float kStepsPerLevel = 500;

// A peak stands out if it is half again as high as the day before its first hours.
constexpr Level kStandOut = 0.4F;
constexpr int kPeakHours = 6;
// Two peaks this close in height are the same one.
constexpr Level kAlike = 0.3F;
// Usage has dropped if it stays this far below what used to be common.
constexpr Level kDrop = 0.25F;
constexpr int kFewestQuietHours = 4;

}  // namespace

Level QuantileOf(std::span<Level> levels, float fraction) {
  const auto end = std::ranges::remove_if(levels, [](Level l) { return !Known(l); }).begin();
  if (end == levels.begin()) return kNone;
  const auto chosen =
      levels.begin() + static_cast<int>(fraction * static_cast<float>(end - levels.begin()));
  std::nth_element(levels.begin(), chosen, end);
  return *chosen;
}

void Hours::Advance(int hours) {
  MarkPeak();
  hours = (hours - 1) % kHoursPerWeek + 1;
  std::shift_right(cells_.begin(), cells_.end(), hours);
  std::fill_n(cells_.begin(), hours, 0);
  horizon_ = std::min(horizon_ + hours, kOldest);
  quiet_from_ = (quiet_from_ + hours) % kHoursPerDay;
  LookForDrop();
}

// Rounds up, but for a level that was read from here.
void Hours::Set(int age, Level level) {
  const float steps = Known(level) ? std::ceil(level * kStepsPerLevel - 0.01F) + 1 : 0;
  cells_[age] =
      (cells_[age] & ~kLevelBits) | static_cast<uint16_t>(std::min<float>(steps, kLevelBits));
}

void Hours::Raise(int age, Level level) {
  if (age >= 0 && age <= kOldest && level > Stored(age)) Set(age, level);
}

void Hours::Merge(const Hours& other, int lag) {
  for (int age = 0; age <= kOldest; ++age) Raise(age + lag, other.At(age));
}

Level Hours::Stored(int age) const {
  const int steps = cells_[age] & kLevelBits;
  return steps == 0 ? kNone : static_cast<float>(steps - 1) * (1 / kStepsPerLevel);
}

Level Hours::Peak(int youngest, int oldest) const {
  Level peak = kNone;
  for (int age = youngest; age <= std::min<int>(oldest, horizon_); ++age) {
    peak = std::max(peak, Stored(age));
  }
  return peak;
}

Level Hours::Quantile(int oldest, float fraction) const {
  std::array<Level, kOldest> levels;
  for (int age = 1; age <= oldest; ++age) levels[age - 1] = At(age);
  return QuantileOf(std::span(levels).first(oldest), fraction);
}

int Hours::CountKnown(int oldest) const {
  int count = 0;
  for (int age = 1; age <= oldest; ++age) count += Known(At(age)) ? 1 : 0;
  return count;
}

Level Hours::DailyQuantile(int age, int days, float fraction) const {
  std::array<Level, kDays> levels;
  int count = 0;
  for (; age <= kOldest && count < days; age += kHoursPerDay) levels[count++] = At(age);
  return QuantileOf(std::span(levels).first(count), fraction);
}

Level Hours::PeakBeforeToday() const {
  Level peak = kNone;
  for (int age = kHoursPerDay; age <= kOldest; ++age) peak = std::max(peak, Stored(age));
  return peak;
}

Level Hours::WeeklyPeak(int behind, int ahead, bool repeated) const {
  Level peak = kNone;
  for (int age = kHoursPerWeek - ahead; age <= kHoursPerWeek + behind; ++age) {
    if ((cells_[age] & (repeated ? kRepeated : kStoodOut)) != 0) peak = std::max(peak, Stored(age));
  }
  return peak;
}

void Hours::MarkPeak() {
  const Level level = Stored(0);
  const Level before = Peak(kPeakHours, kPeakHours + kHoursPerDay + kPeakHours);
  if (!Known(before) || level < before + kStandOut) return;
  cells_[0] |= kStoodOut;
  // An hour either way allows for daylight saving time.
  const Level last_week =
      std::max({Stored(kHoursPerWeek - 1), Stored(kHoursPerWeek), Stored(kHoursPerWeek + 1)});
  if (std::abs(level - last_week) < kAlike) cells_[0] |= kRepeated;
}

// Spikes that fail to come back are no drop: a third of the earlier hours must have been higher.
void Hours::LookForDrop() {
  if (CountKnown(kDropHours) < kHoursPerDay) return;
  const Level recent = Peak(1, kDropHours);
  int known = 0;
  int higher = 0;
  for (int age = kDropHours + 1; age <= kDropHours + 3 * kHoursPerDay; ++age) {
    known += Known(At(age)) ? 1 : 0;
    higher += At(age) > recent + kDrop ? 1 : 0;
  }
  if (known >= kHoursPerDay / 2 && higher * 3 > known) horizon_ = kDropHours;
}

void Hours::FindQuietHours(int guard) {
  std::array<float, kHoursPerDay> usual;  // by age
  for (int age = 1; age <= kHoursPerDay; ++age) {
    usual[age % kHoursPerDay] = std::exp(DailyQuantile(age, kDays, 0.7F));
  }
  const float busiest = std::ranges::max(usual);
  float best = 0;
  quiet_hours_ = 0;
  for (int from = 0; from < kHoursPerDay; ++from) {
    float peak = 0;
    for (int length = 1; length <= kHoursPerDay - 2; ++length) {
      peak = std::max(peak, usual[(from - length + 1 + kHoursPerDay) % kHoursPerDay]);
      const int hours = length - 2 * guard;
      const float saved = static_cast<float>(hours) * (busiest - peak);
      if (hours < kFewestQuietHours || saved <= best) continue;
      best = saved;
      quiet_from_ = (from - guard + kHoursPerDay) % kHoursPerDay;
      quiet_hours_ = hours;
    }
  }
}

bool Hours::IsQuiet(int age) const {
  return (quiet_from_ - age + kDays * kHoursPerDay) % kHoursPerDay < quiet_hours_;
}

std::array<Level, Hours::kDays> Hours::DailyPeaks(bool quiet_only) const {
  std::array<Level, kDays> peaks;
  peaks.fill(kNone);
  for (int age = 1; age <= horizon_; ++age) {
    Level& peak = peaks[(age - 1) / kHoursPerDay];
    if (!quiet_only || IsQuiet(age)) peak = std::max(peak, Stored(age));
  }
  return peaks;
}

void Hours::Transfer(StateIo& io) {
  io.Each(cells_, 0, UINT16_MAX);
  io.Field(horizon_, kDropHours, kOldest);
  io.Field(quiet_from_, 0, kHoursPerDay - 1);
  io.Field(quiet_hours_, 0, kHoursPerDay - 1);
}

}  // namespace vpa::policy::adaptive
