// How much CPU a container should ask for. Being short slows it down, so what counts is for how
// long.
#pragma once

#include <array>
#include <cstdint>

#include "policy/adaptive/hours.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"
#include "policy/estimate.h"

namespace vpa::policy::adaptive {

// An `age` is as in Hours; that of the present is 0 unless the clock has gone back.
class CpuForecast {
 public:
  // An hour is kept as four levels: its highest slot, and the next ones down to its median.
  static constexpr int kRanks = 4;
  using Ranks = std::array<Level, kRanks>;

  // Takes the usage of a slot that stands for `minutes`.
  void AddSlot(Level usage, int minutes, const Outlook& outlook);
  // Files the slots that were added since the last call.
  void EndHour(int age);
  void Advance(int hours);
  void RaiseHour(int age, const Ranks& ranks);
  bool HasHour(int age) const { return Known(ranks_[0].At(age)); }
  void Merge(const CpuForecast& other, int lag);
  // Due whenever the hours or the outlook have changed.
  void Plan(int age, const Outlook& outlook);

  // `open_slot` is the usage of the slot that has not ended yet, if there is any.
  Estimate Predict(Level open_slot, const Outlook& outlook) const;
  // See Evidence::Cpu.
  Level Busy() const;

  void Transfer(StateIo& io);

 private:
  static constexpr int kSlotsPerHour = kMinutesPerHour / kSlotMinutes;

  // For usage that is quiet for the same half of every day, and far higher in the rest.
  void PlanDay(int age, const Outlook& outlook);
  Level WeeklyPeak(int age, const Outlook& outlook) const;

  // Here a silence counts for a few hours at most.
  std::array<Hours<kForecastHours>, kRanks> ranks_;
  // Each hour's median, by the calendar.
  Hours<2 * kHoursPerWeek + 2> medians_;
  // This hour's, the highest first.
  std::array<Level, kSlotsPerHour> slots_ = {};
  uint8_t slot_count_ = 0;

  // The latest slots, the latest first.
  std::array<Level, 3> latest_ = {kNone, kNone, kNone};
  // For how long they have been above the plan, and whether at a new height.
  int32_t minutes_above_ = 0;
  bool new_height_ = false;

  // From Plan, and so not stored.
  Need plan_;
  Level quiet_ = kNone;  // what to cover instead, in a quiet hour
  Level weekly_ = kNone;
  Level highest_ = kNone;  // before the last hour
  Level busy_ = kNone;
};

}  // namespace vpa::policy::adaptive
