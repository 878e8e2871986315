// What OOM kills call for, and how fast they may make a request grow.
#pragma once

#include <cstdint>

#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"
#include "policy/evidence.h"

namespace vpa::policy::adaptive {

// A leak fills whatever it is given, and where the limit follows the request each kill would raise
// both. So in a day kills may only triple the request, or add 1 GiB if that is more.
class Kills {
 public:
  // A kill at `hit` bytes, which calls for `bumped`, while the target was `held`. A container that
  // dies before its first sample is not leaking, and may grow four times as much.
  void Add(Minute minute, model::Amount hit, model::Amount bumped, model::Amount held,
           bool at_start);
  // Goes up to a kill that was counted elsewhere.
  void Remember(Minute minute, model::Amount bumped);
  void Merge(const Kills& other) { Remember(other.latest_, other.bumped_); }
  // Call when time has passed.
  void Advance(Minute now, model::Amount held);

  // kUnset if there has been none.
  Minute latest() const { return latest_; }
  void Report(Evidence::Memory& evidence) const;

  void Transfer(StateIo& io);

 private:
  model::Amount bumped_ = 0;
  Minute latest_ = kUnset;
  // What growth is measured from, and since when.
  model::Amount anchor_ = 0;
  Minute anchored_ = kUnset;
  bool at_start_ = false;
};

}  // namespace vpa::policy::adaptive
