// How much memory a container should ask for. One overrun can kill it, so what counts is the peak
// of the hottest replica.
#pragma once

#include <cstdint>

#include "policy/adaptive/hours.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"
#include "policy/estimate.h"
#include "policy/evidence.h"

namespace vpa::policy::adaptive {

// An `age` is as in Hours; that of the present is 0 unless the clock has gone back.
class MemoryForecast {
 public:
  // Takes a sample of the present hour, which has that age.
  void Add(int age, Level usage);
  // Starts another hour, which is `hours` past the latest so far, or 0 for one that is not.
  void Advance(int hours);
  // Returns whether that changed the hour.
  bool RaiseHour(int age, Level peak) { return peaks_.Raise(age, peak); }
  bool HasHour(int age) const { return Known(peaks_.At(age)); }
  // For a peak that only the histograms saw. Nothing tells when it recurs, so it is always due for
  // the next four days.
  void Assume(Level peak);
  void Merge(const MemoryForecast& other, int lag);
  // Due whenever the hours before the present, or the outlook, have changed.
  void Plan(int age, const Outlook& outlook);

  // `days` is the length of the history. Fills in the peaks and margins of `evidence`.
  Estimate Predict(float days, const Outlook& outlook, Evidence::Memory& evidence) const;

  void Transfer(StateIo& io);

 private:
  // The highest peak above the recent one that is due from two hours ago to `ahead` hours on.
  Level DuePeak(int age, int ahead, Level height) const;

  // Three weeks, so that a weekly peak outlasts a week that it skips.
  Hours<3 * kHoursPerWeek + 4> peaks_;
  Level this_hour_ = kNone;
  // How far this hour's new highs have passed the peak before them.
  Level climb_ = 0;
  Level assumed_ = kNone;
  int32_t assumed_hours_ = 0;

  // From Plan, and so not stored.
  Level recent_ = kNone;
  Level usual_ = kNone;
  Level old_ = kNone;
  Level week_ = kNone;
  Level due_soon_ = kNone;
  Level due_later_ = kNone;
  Level margin_ = 0;
};

}  // namespace vpa::policy::adaptive
