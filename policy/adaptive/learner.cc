// How samples and kills reach the forecasts and the evidence.
#include "policy/adaptive/learner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpa::policy::adaptive {
namespace {

using model::kCpu;
using model::kMemory;

// A pod's CPU is ignored at first, while the workload has lately had pods that ran for longer.
constexpr int kStartMinutes = 10;
constexpr int kSettledMinutes = 20;
constexpr int kLatelyMinutes = 30;
// Samples that pause for this much longer than usual end their slot.
constexpr int kPauseMinutes = 10;
constexpr model::Amount kLeastBytes = 1 << 20;
// A container that dies before its first sample gives no hint of how much it lacks.
constexpr model::Amount kBlindBump = 2;
// A request this many times the last day's peak was hardly what ran out.
constexpr model::Amount kFarAboveUsage = 8;

}  // namespace

// High enough for the busier replicas and minutes, yet not set by one among many.
Level Learner::Slot::level() const {
  if (count < 1) return kNone;
  const float mean = sum / count;
  const float deviation = std::sqrt(std::max(squares / count - mean * mean, 0.0F));
  return std::log(std::max(std::min(mean + 1.5F * deviation, peak), 1.0F));
}

void Learner::SetOutlook(const Outlook& outlook) {
  if (std::exchange(outlook_, outlook) != outlook) Plan();
}

Forecast Learner::Predict() const {
  Evidence evidence = {.minute = clock_.latest(), .minutes = clock_.minutes(), .memo = memo_};
  // In whole hours, so that the advice does not change in every loop.
  const int hours = evidence.minutes / kMinutesPerHour;
  const float days = static_cast<float>(hours) / kHoursPerDay;
  model::PerResource<Estimate> estimates = {cpu_.Predict(slot_.level(), outlook_),
                                            memory_.Predict(days, outlook_, evidence.memory)};
  for (Estimate& estimate : estimates) estimate.confidence = days;
  evidence.cpu.busy = AmountAt(cpu_.Busy());
  cpu_limit_.Report(clock_.latest(), evidence.cpu);
  memory_limit_.Report(clock_.latest(), evidence.memory);
  kills_.Report(evidence.memory);
  return {estimates, evidence};
}

void Learner::AddSample(const Sample& sample) {
  const Minute own_minute = MinuteOf(sample.time);
  const Minute before = clock_.now();
  const Minute minute = clock_.Place(own_minute);
  const int minutes = std::clamp(sample.minutes, kSlotMinutes, kMinutesPerHour);
  // A slot ends with the first sample past its boundary, so that sparse samples act at once.
  const bool resumes = minute < before || minute - before > minutes + kPauseMinutes;
  const bool ends_slot = !resumes && minute / kSlotMinutes > before / kSlotMinutes;
  if (resumes) EndSlot(kSlotMinutes);
  MoveTo(minute, std::clamp(sample.minutes, 1, kMinutesPerHour));
  if (minute != before) slot_.steps = std::min(slot_.steps + 1, kMinutesPerHour);

  const model::Usage limit = sample.size != nullptr ? sample.size->limit : model::Usage();
  if (const model::Amount usage = sample.usage(kCpu); usage >= 0 && CountsForCpu(sample)) {
    const auto millicores =
        static_cast<float>(static_cast<double>(sample.observed.usage[kCpu]) / 1e6);
    slot_.count += 1;
    slot_.sum += millicores;
    slot_.squares += millicores * millicores;
    slot_.peak = std::max(slot_.peak, millicores);
    if (limit[kCpu] > 0) cpu_limit_.Add(usage, limit[kCpu], sample.observed.throttled_share());
  }
  if (const model::Amount usage = sample.usage(kMemory); usage >= 0) {
    const Level level = LevelOf(std::max(usage, kLeastBytes));
    memory_.Add(clock_.AgeOf(minute), level);
    // Whichever clock is right, a peak that recurs is then covered when it is due.
    const int own_age = clock_.AgeOf(own_minute);
    if (own_age != clock_.AgeOf(minute) && memory_.RaiseHour(own_age, level)) {
      memory_.Plan(clock_.AgeOf(minute), outlook_);
    }
    memory_limit_.Add(minute, usage, limit[kMemory], sample.observed.cache_bytes());
  }
  if (ends_slot) EndSlot(minutes);
}

void Learner::AddKill(const Kill& kill) {
  const Minute minute = MinuteOf(kill.time);
  // A container that keeps dying gives no samples to tell the time by.
  if (!clock_.started() || minute > clock_.latest() + kMinutesPerHour) {
    EndSlot(kSlotMinutes);
    MoveTo(minute, /*covers=*/0);
  }
  const model::Amount hit = std::max(SizeHit(kill), kLeastBytes);
  kills_.Add(minute, hit, std::max(kill.rules.Bump(hit), kill.at_start ? hit * kBlindBump : 0),
             memo_.hold.target[kMemory], kill.at_start);
}

// The limit, if usage came near it. Far below it, the node may have run out instead. And limits
// follow requests, so a request that is set to a distant limit multiplies that limit.
model::Amount Learner::SizeHit(const Kill& kill) const {
  const Evidence::Memory evidence = Predict().evidence->memory;
  const model::Amount used = evidence.recent_peak;
  // A request that far above usage is only held, unless holding it has failed already.
  if (used > 0 && kill.had_bytes > kFarAboveUsage * used &&
      kill.had_bytes > 2 * evidence.after_kills) {
    return std::max(used, kill.rules.SizeAnsweredBy(kill.had_bytes));
  }
  const model::Amount known = used > 0 ? used : kill.had_bytes;
  return std::max(kill.had_bytes, std::min(model::kUnseenSpike * known, kill.limit_bytes));
}

bool Learner::CountsForCpu(const Sample& sample) {
  const Minute now = clock_.now();
  if (sample.pod_minutes >= kSettledMinutes) {
    if (settled_ == kUnset && clock_.minutes() < kMinutesPerHour) {
      // All that we have seen so far was a start.
      cpu_ = {};
      slot_ = {.steps = 1};
    }
    settled_ = now;
  }
  return sample.pod_minutes >= kStartMinutes || settled_ == kUnset ||
         std::abs(now - settled_) > kLatelyMinutes;
}

void Learner::MoveTo(Minute minute, int covers) {
  const bool started = clock_.started();
  const bool new_hour = minute / kMinutesPerHour != clock_.now() / kMinutesPerHour;
  if (started && new_hour) cpu_.EndHour(clock_.AgeOf(clock_.now()));
  const int hours = started ? std::max(-clock_.AgeOf(minute), 0) : 0;
  clock_.MoveTo(minute, covers);
  if (!new_hour) return;
  if (hours > 0) cpu_.Advance(hours);
  memory_.Advance(hours);
  kills_.Advance(clock_.latest(), memo_.hold.target[kMemory]);
  Plan();
}

void Learner::EndSlot(int minutes) {
  const Slot slot = std::exchange(slot_, {});
  if (slot.count < 1) return;
  cpu_.AddSlot(slot.level(), minutes, outlook_);
  cpu_limit_.EndSlot(clock_.latest(), minutes, std::max(slot.steps, 1));
}

void Learner::Plan() {
  const int age = clock_.AgeOf(clock_.now());
  cpu_.Plan(age, outlook_);
  memory_.Plan(age, outlook_);
}

}  // namespace vpa::policy::adaptive
