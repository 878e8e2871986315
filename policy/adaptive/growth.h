// What OOM kills add to a memory request, and the cap on how fast that request may grow.
#pragma once

#include <cstdint>

#include "policy/adaptive/level.h"
#include "policy/adaptive/risk_costs.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

// A leak fills whatever it is given, and where the limit follows the request each kill would raise
// both. So in a day the request may only triple, or gain 1 GiB if that is more.
class Growth {
 public:
  // A kill at `hit`, which calls for `bumped`, while the request was `held`. A container that dies
  // before its first sample is not leaking, and may grow four times as much.
  void AddKill(Level hit, Level bumped, Level held, bool at_start);
  // Goes up to a kill that was counted elsewhere, `age` hours ago.
  void Remember(Level bumped, int age);
  void Merge(const Growth& other, int lag) { Remember(other.bumped_, other.kill_age_ + lag); }
  void Advance(int hours, Level held);
  void ForgetKills() { bumped_ = kNone; }

  // Raises `desired` for a kill of the last week, then caps it. `earlier_peak` is the highest usage
  // a day or more ago; without either that or a kill, there is nothing to measure growth from.
  DesiredTarget Apply(DesiredTarget desired, Level margin, Level held, Level earlier_peak) const;

  void Transfer(StateIo& io);

 private:
  // Whether kills have come less than a day apart up to now.
  bool InStreak() const { return Known(anchor_); }

  Level bumped_ = kNone;
  // During a streak, what this day's growth is measured from.
  Level anchor_ = kNone;
  // In hours.
  uint8_t kill_age_ = 0;
  uint8_t anchor_age_ = 0;
  uint8_t at_start_ = 0;
};

}  // namespace vpa::policy::adaptive
