// Watches for a CPU limit that holds a container back.
#pragma once

#include <array>
#include <cstdint>

#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"
#include "policy/evidence.h"

namespace vpa::policy::adaptive {

// Usage cannot pass the limit, so usage at the limit says only that the demand is no less.
class CpuLimit {
 public:
  // One replica's sample. `throttled` is the share of periods, or negative if it is not known.
  void Add(model::Amount usage, model::Amount limit, double throttled);
  // Ends a slot of `minutes`, in which each replica gave about so many `samples`.
  void EndSlot(Minute now, int minutes, int samples);
  // Takes a limit that usage is known from elsewhere to be pinned at.
  void AssumePinned(Minute now, model::Amount limit);
  void Merge(const CpuLimit& other);

  void Report(Minute now, Evidence::Cpu& evidence) const;
  void Transfer(StateIo& io);

 private:
  enum Sign : uint8_t { kPinned, kStarved, kThrottled, kSigns };
  struct Streak {
    // In the open slot: the samples that showed the sign, and their highest limit.
    int32_t samples = 0;
    float slot_limit = 0;
    // Of the slots in a row that showed it under one limit.
    int32_t minutes = 0;
    float limit = 0;
  };

  void Conclude(Minute now, Sign sign, float limit);
  float LeastLimit(Minute now) const;

  std::array<Streak, kSigns> streaks_;
  // The highest limit in the open slot.
  float slot_limit_ = 0;
  // The limit that starved it, when it last did, and for how long it has had a higher one since.
  float starved_limit_ = 0;
  Minute starved_at_ = kUnset;
  int32_t free_minutes_ = 0;
  float least_limit_ = 0;
  Minute least_at_ = kUnset;
};

}  // namespace vpa::policy::adaptive
