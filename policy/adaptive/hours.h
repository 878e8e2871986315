// One level for each of the last eight days' hours, and the patterns in them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

// An hour is named by its age: 0 is the current one. Ranges of ages include both ends.
class Hours {
 public:
  static constexpr int kDays = 8;
  static constexpr int kOldest = kDays * kHoursPerDay - 1;

  // Ends the current hour and starts the one `hours` later. Of a longer silence whole weeks are
  // left out, so that a job that runs once a month remembers its last runs.
  void Advance(int hours);
  void Set(int age, Level level);
  // Ignores an age that is out of range.
  void Raise(int age, Level level);
  // Takes the higher level of each hour, where `other`'s current hour has age `lag` here.
  void Merge(const Hours& other, int lag);

  // The next five see nothing from before a lasting drop in usage.
  Level At(int age) const { return age <= horizon_ ? Stored(age) : kNone; }
  Level Peak(int youngest, int oldest) const;
  // Of the finished hours that have data.
  Level Quantile(int oldest, float fraction) const;
  int CountKnown(int oldest) const;
  // Of the same hour on up to `days` days, from `age` back.
  Level DailyQuantile(int age, int days, float fraction) const;

  // The highest level a day or more ago, drop or no drop.
  Level PeakBeforeToday() const;
  // The highest peak that stood out a week before some hour from `behind` hours ago to `ahead`
  // hours on. If `repeated`, it must have stood out the week before that too.
  Level WeeklyPeak(int behind, int ahead, bool repeated) const;
  // Whether the last Advance found that usage has dropped for good.
  bool just_dropped() const { return horizon_ == kDropHours && Known(Stored(kDropHours + 1)); }

  // Looks for the stretch of the day in which a lower request would save the most, and keeps
  // `guard` hours away from the busy hours at either end.
  void FindQuietHours(int guard);
  bool IsQuiet(int age) const;
  int quiet_hours() const { return quiet_hours_; }
  // The peak of each 24 finished hours, or of the quiet ones among them; the latest first.
  std::array<Level, kDays> DailyPeaks(bool quiet_only) const;

  void Transfer(StateIo& io);

 private:
  static constexpr int kDropHours = 36;

  Level Stored(int age) const;
  void MarkPeak();
  void LookForDrop();

  // Each is a level in 14 bits, 0 for none, and two flags.
  std::array<uint16_t, kOldest + 1> cells_ = {};
  uint8_t horizon_ = kOldest;
  // The age that a day's first quiet hour has now, from 0 to 23.
  uint8_t quiet_from_ = 0;
  uint8_t quiet_hours_ = 0;
};

// Whether forecasts can be told apart: they have been watched for most of a day, and the container
// has run for a good part of the last two. Until then only the most cautious one serves.
inline bool HasRecord(const Hours& hours, float watched_days) {
  return watched_days >= 0.75F && hours.CountKnown(2 * kHoursPerDay) >= 18;
}

// The level at that fraction of the known ones, which it reorders; kNone if there are none.
Level QuantileOf(std::span<Level> levels, float fraction);

}  // namespace vpa::policy::adaptive
