// Watches for memory that fills whatever limit it is given.
#pragma once

#include <array>

#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"
#include "policy/evidence.h"

namespace vpa::policy::adaptive {

// Page cache does that, and so does a heap that is sized from the limit. Cache is measured where
// the signal exists. Without it, either shows by what happens when the limit is raised.
class MemoryLimit {
 public:
  // One replica's sample. `limit` is 0 and `cache` negative where they are not known.
  void Add(Minute now, model::Amount usage, model::Amount limit, model::Amount cache);

  void Report(Minute now, Evidence::Memory& evidence) const;
  void Transfer(StateIo& io);

 private:
  // The peaks of one day's samples that had the cache signal.
  struct Day {
    float usage = 0;
    float without_cache = 0;
  };

  void AddCache(Minute now, float usage, float cache);
  void AddFill(Minute now, float usage, float limit);

  std::array<Day, 8> days_;  // the latest first
  Minute cache_at_ = kUnset;

  // The limit, since when it is in force and when it was last seen.
  float limit_ = 0;
  Minute limit_from_ = kUnset;
  Minute limit_at_ = kUnset;
  // The highest usage under it in the last half hour or so, and when that was.
  float usage_ = 0;
  Minute usage_at_ = kUnset;
  bool had_room_ = false;
  // The same two before the limit was raised.
  float limit_before_ = 0;
  float usage_before_ = 0;
  // The share of the limit that it follows, or 0; and when it last had that.
  float followed_share_ = 0;
  Minute followed_at_ = kUnset;
};

}  // namespace vpa::policy::adaptive
