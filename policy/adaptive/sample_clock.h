// Tells the time from samples whose clocks may disagree.
#pragma once

#include "histogram/instant.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

Minute MinuteOf(Instant time);

// The present follows the samples. A late one counts as present too, since one node's clock may be
// ahead or behind. But if only late ones come, it was the present that was wrong, or history is
// being filled in, and the present goes back to them.
class SampleClock {
 public:
  // A longer silence adds only this much to the length of the history.
  static constexpr int kLongestGap = 8 * kMinutesPerHour;

  bool started() const { return now_ != kUnset; }
  Minute now() const { return now_; }
  // The furthest that the present has been. Hours are aged from this.
  Minute latest() const { return latest_; }
  int AgeOf(Minute minute) const { return latest_ / kMinutesPerHour - minute / kMinutesPerHour; }
  // Of the samples; kUnset if there has been none.
  Minute first() const { return first_; }
  // The length of the history.
  int minutes() const;

  // What the present becomes with a sample of that time. Call MoveTo with it.
  Minute Place(Minute minute);
  // `covers` is how long the sample stands for, and 0 if this is not for a sample.
  void MoveTo(Minute minute, int covers);
  // Takes in a history that was `minutes` long, and began at `first`.
  void Extend(Minute first, int minutes);

  void Transfer(StateIo& io);

 private:
  Minute first_ = kUnset;
  Minute now_ = kUnset;
  Minute latest_ = kUnset;
  // The first of the late samples that have come in a row.
  Minute late_since_ = kUnset;
  // Where the present was before it last leapt ahead, until a late sample disproves that leap.
  Minute leapt_from_ = kUnset;
  int32_t minutes_ = 0;
  int32_t last_covers_ = 0;
};

}  // namespace vpa::policy::adaptive
