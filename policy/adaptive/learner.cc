// How samples and kills reach the models.
#include "policy/adaptive/learner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

namespace vpa::policy::adaptive {
namespace {

using model::kCpu;
using model::kMemory;

constexpr int kSlotMinutes = 5;
// Nodes' clocks and scrapes may differ this much.
constexpr int kSkewMinutes = 10;
// A pod's CPU is ignored at first, once the workload's pods are known to run for longer.
constexpr int kStartMinutes = 10;
constexpr int kSettledMinutes = 20;
constexpr int kReviseDayEveryHours = 6;
constexpr double kLeastBytes = 1 << 20;
// A container that dies before its first sample gives no hint of how much it lacks.
constexpr double kBlindBump = 2;
// A request this many times the last day's peak was hardly what ran out.
constexpr model::Amount kFarAboveUsage = 8;

Level MemoryLevel(model::Amount bytes) {
  return LevelOf(std::max(static_cast<double>(bytes), kLeastBytes));
}

}  // namespace

// High enough for the busier replicas and minutes, yet not set by one among many.
Level Learner::Slot::CpuLevel() const {
  if (cpu_count < 1) return kNone;
  const float mean = cpu_sum / cpu_count;
  const float deviation = std::sqrt(std::max(cpu_squares / cpu_count - mean * mean, 0.0F));
  return LevelOf(std::min(mean + 1.5F * deviation, cpu_peak));
}

Learner::Minute Learner::MinuteOf(Instant time) {
  // Whole days, which reach back past kEarliestTime.
  constexpr std::chrono::days kBeforeEpoch(7400);
  return static_cast<Minute>(
      std::chrono::floor<std::chrono::minutes>(time.time_since_epoch() + kBeforeEpoch).count());
}

void Learner::AddSample(const Sample& sample) {
  const Minute minute = MinuteOf(sample.time);
  if (TakeLate(minute, sample)) return;
  const int minutes = std::clamp(sample.minutes, kSlotMinutes, kMinutesPerHour);
  // A slot ends with the first sample past its boundary, so that sparse samples act at once.
  const bool resumes = last_ == kUnset || minute - last_ > minutes + kSkewMinutes;
  const bool ends_slot = !resumes && minute / kSlotMinutes > last_ / kSlotMinutes;
  if (resumes) EndSlot(kSlotMinutes);
  AdvanceTo(minute);
  if (FirstSample() != first_) first_ = std::min(minute, last_);

  if (sample.usage(kCpu) >= 0 && CountsForCpu(minute, sample)) {
    const auto millicores = static_cast<float>(sample.usage(kCpu));
    slot_.cpu_count += 1;
    slot_.cpu_sum += millicores;
    slot_.cpu_squares += millicores * millicores;
    slot_.cpu_peak = std::max(slot_.cpu_peak, millicores);
    if (!Known(cpu_.Desired().level)) {
      // Something to go on until the first slot ends.
      const Level usage = slot_.CpuLevel();
      MoveQuietly(kCpu, {usage + 0.1F, usage, Basis::kRecentHours});
    }
  }
  if (sample.usage(kMemory) >= 0) {
    const Level usage = MemoryLevel(sample.usage(kMemory));
    slot_.memory_peak = std::max(slot_.memory_peak, usage);
    if (memory_.Add(usage) && !ends_slot && MemoryIsTight(usage)) Resize();
  }
  if (ends_slot) EndSlot(minutes);
}

void Learner::AddKill(const Kill& kill) {
  if (last_ == kUnset || MinuteOf(kill.time) > last_ + kMinutesPerHour) {
    EndSlot(kSlotMinutes);
    AdvanceTo(MinuteOf(kill.time));
  }
  const model::Amount hit = SizeHit(kill);
  const auto blind = kill.at_start ? static_cast<double>(hit) * kBlindBump : 0;
  growth_.AddKill(MemoryLevel(hit),
                  MemoryLevel(std::max(kill.rules.Bump(hit), model::ToAmount(blind))),
                  held_[kMemory].desired.level, kill.at_start);
  const DesiredTarget desired = DesiredFor(kMemory);
  if (desired.level > held_[kMemory].desired.level) {
    Resize();
  } else if (desired.basis == Basis::kGrowthCap) {
    held_[kMemory].desired.basis = desired.basis;
  }
}

// The limit, if usage came near it. Far below it, the node may have run out instead. And limits
// follow requests, so a request that is set to a distant limit multiplies that limit.
model::Amount Learner::SizeHit(const Kill& kill) const {
  const model::Amount used = AmountAt(memory_.hours().Peak(0, kHoursPerDay));
  // A request that far above usage is only held, unless holding it has failed already.
  if (used > 0 && kill.had_bytes > kFarAboveUsage * used &&
      kill.had_bytes > 2 * AmountAt(held_[kMemory].desired.level)) {
    return std::max(used, kill.rules.SizeAnsweredBy(kill.had_bytes));
  }
  const model::Amount known = used > 0 ? used : kill.had_bytes;
  return std::max(kill.had_bytes, std::min(model::kUnseenSpike * known, kill.limit_bytes));
}

// Kills start the clock too, but tell nothing of usage.
Learner::Minute Learner::FirstSample() const {
  const bool any =
      Known(held_[kCpu].desired.level) || Known(memory_.hours().Peak(0, Hours::kOldest));
  return any ? first_ : std::numeric_limits<Minute>::max();
}

// A sample from well before the latest only adds to its hour. But if no others come, it was the
// latest that had the wrong time.
bool Learner::TakeLate(Minute minute, const Sample& sample) {
  if (minute >= last_ - kSkewMinutes) {
    late_since_ = kUnset;
    return false;
  }
  if (late_since_ == kUnset || minute < late_since_) late_since_ = minute;
  if (minute - late_since_ > kSkewMinutes && last_ - late_since_ <= kMinutesPerDay) {
    last_ = minute;
    first_ = std::min(first_, minute);
    late_since_ = kUnset;
    return false;
  }
  const int age = last_ / kMinutesPerHour - minute / kMinutesPerHour;
  if (sample.usage(kCpu) >= 0 && sample.pod_minutes >= kStartMinutes) {
    cpu_.hours().Raise(age, LevelOf(static_cast<double>(sample.usage(kCpu))));
  }
  if (sample.usage(kMemory) >= 0) memory_.hours().Raise(age, MemoryLevel(sample.usage(kMemory)));
  return true;
}

bool Learner::CountsForCpu(Minute minute, const Sample& sample) {
  if (sample.pod_minutes >= kSettledMinutes) {
    if (settled_ == kUnset && minute - first_ < kMinutesPerHour) {
      // All that we have seen so far was a start.
      cpu_ = {};
      cpu_.Plan(costs(), /*revise_day=*/false);
      slot_ = {.memory_peak = slot_.memory_peak};
    }
    settled_ = minute;
  }
  const bool pods_last = settled_ != kUnset && minute - settled_ < Hours::kDays * kMinutesPerDay;
  return sample.pod_minutes >= kStartMinutes || !pods_last;
}

void Learner::AdvanceTo(Minute minute) {
  if (last_ == kUnset) {
    first_ = last_ = minute;
    return Plan(/*revise_day=*/false);
  }
  if (minute <= last_) return;
  const int from = last_ / kMinutesPerHour;
  const int to = minute / kMinutesPerHour;
  recent_resizes_ *= std::exp(-Days(minute - last_));
  last_ = minute;
  if (to == from) return;
  cpu_.Advance(to - from);
  memory_.Advance(to - from, to / kHoursPerDay != from / kHoursPerDay);
  growth_.Advance(to - from, held_[kMemory].desired.level);
  if (memory_.hours().just_dropped()) growth_.ForgetKills();
  Plan(to / kReviseDayEveryHours != from / kReviseDayEveryHours);
}

void Learner::EndSlot(int minutes) {
  const Slot slot = std::exchange(slot_, {});
  const Level cpu = slot.CpuLevel();
  if (!Known(cpu) && !Known(slot.memory_peak)) return;
  const bool surged = Known(cpu) && cpu_.Add(cpu, minutes, held_[kCpu].desired.level);
  if (Known(slot.memory_peak)) memory_.EndSlot(slot.memory_peak, minutes);
  if (MemoryIsTight(slot.memory_peak)) return Resize();
  Review(minutes, surged);
}

void Learner::Plan(bool revise_day) {
  cpu_.Plan(costs(), revise_day);
  memory_.Plan(costs(), revise_day);
}

}  // namespace vpa::policy::adaptive
