// How a learner is stored, merged with another, and started warm from the histograms.
#include <algorithm>
#include <optional>
#include <utility>

#include "policy/adaptive/learner.h"

namespace vpa::policy::adaptive {
namespace {

using model::kCpu;

// The first byte. Any change to a Transfer method needs a new one; a state with another is ignored.
constexpr uint8_t kVersion = 1;
// What stands in for an hour that only the histograms saw. One replica in twenty must show.
constexpr model::PerResource<double> kStandInPercentile = {0.9, 0.98};
// Two centuries and a bit.
constexpr int32_t kLastMinute = 110'000'000;

}  // namespace

std::string Learner::Save() const {
  std::string state;
  StateIo io(state);
  Learner(*this).Transfer(io);
  return state;
}

void Learner::Absorb(std::string_view state, const model::History& history) {
  Learner other(constraints_);
  StateIo io(state);
  other.Transfer(io);
  if (io.ReadAll() && other.first_ != kUnset && other.first_ <= other.last_) Merge(other);
  if (!FillIn(history)) return;
  Plan(/*revise_day=*/true);
  for (const model::Resource resource : model::kResources)
    MoveQuietly(resource, DesiredFor(resource));
}

void Learner::Transfer(StateIo& io) {
  uint8_t version = kVersion;
  io.Field(version, kVersion, kVersion);
  io.Field(constraints_.risk, Risk::kLow, Risk::kHigh);
  uint8_t in_place = constraints_.in_place ? 1 : 0;
  io.Field(in_place, 0, 1);
  constraints_.in_place = in_place != 0;
  for (Minute* minute : {&first_, &last_, &late_since_, &settled_}) {
    io.Field(*minute, kUnset, kLastMinute);
  }
  for (auto& [desired, leaving, regret] : held_) {
    io.Levels(desired.level, desired.usage, leaving);
    io.Field(desired.basis, Basis::kNoData, Basis::kGrowthCap);
    io.Field(regret, 0, 1e6F);
  }
  io.Field(recent_resizes_, 0, 1e6F);
  for (float* sum : {&slot_.cpu_count, &slot_.cpu_sum, &slot_.cpu_squares})
    io.Field(*sum, 0, 1e36F);
  io.Field(slot_.cpu_peak, 0, static_cast<float>(model::kMaxAmount));
  io.Levels(slot_.memory_peak);
  cpu_.Transfer(io);
  memory_.Transfer(io);
  growth_.Transfer(io);
}

// The one with the longer record carries on, and takes the other's peaks and kills.
void Learner::Merge(Learner other) {
  other.SetConstraints(constraints_);
  if (last_ == kUnset || other.cpu_.watched() > cpu_.watched()) std::swap(*this, other);
  if (other.last_ == kUnset) return;
  if (other.last_ > last_) EndSlot(/*minutes=*/1);
  AdvanceTo(other.last_);
  first_ = std::min({FirstSample(), other.FirstSample(), last_});
  const int lag = last_ / kMinutesPerHour - other.last_ / kMinutesPerHour;
  cpu_.hours().Merge(other.cpu_.hours(), lag);
  memory_.hours().Merge(other.memory_.hours(), lag);
  growth_.Merge(other.growth_, lag);
  settled_ = std::max(settled_, other.settled_);
  Plan(/*revise_day=*/false);
  for (const model::Resource resource : model::kResources) {
    const DesiredTarget desired = DesiredFor(resource);
    if (desired.level > held_[resource].desired.level && WouldResize(resource, desired.level)) {
      MoveQuietly(resource, desired);
    }
  }
}

// Covers the time that the histograms have seen and we have not: from before the policy was
// switched on, or while classic or upstream ran. Returns whether there was any.
bool Learner::FillIn(const model::History& history) {
  const Minute seen_from = first_;
  const Minute seen_to = last_;
  const Minute first_sample = FirstSample();
  const auto age_of = [&](Minute minute) {
    return last_ / kMinutesPerHour - minute / kMinutesPerHour;
  };
  bool filled = false;

  const model::Aggregate& aggregate = history.aggregate();
  if (aggregate.first_sample != kNever && aggregate.first_sample <= aggregate.last_sample) {
    const Minute from = MinuteOf(aggregate.first_sample);
    const Minute to = MinuteOf(aggregate.last_sample);
    const bool later = seen_to == kUnset || to > seen_to + kMinutesPerHour;
    filled = later || from < seen_from - kMinutesPerHour;
    if (later) AdvanceTo(to);
    for (const model::Resource resource : model::kResources) {
      const std::optional<int> bucket =
          aggregate.histograms[resource].Percentile(kStandInPercentile[resource]);
      if (!filled || !bucket) continue;
      const Level level = LevelOf(static_cast<double>(model::BucketEnd(resource, *bucket)));
      Hours& hours = resource == kCpu ? cpu_.hours() : memory_.hours();
      // The current hour will be overwritten by real samples, so the one before is always filled.
      const int oldest = std::clamp(age_of(from), 1, Hours::kOldest);
      for (int age = std::clamp(age_of(to), 1, oldest); age <= oldest; ++age) {
        const bool seen = seen_to != kUnset && age >= age_of(seen_to) && age <= age_of(seen_from);
        if (!seen) hours.Raise(age, level);
      }
    }
    if (filled) {
      first_ = std::min(first_sample, from);
      // Pods that gave a sample most minutes for hours are no short jobs.
      if (to - from > kMinutesPerHour && aggregate.sample_count * 2 > to - from) {
        settled_ = std::max(settled_, to);
      }
    }
  }

  for (const model::KnownKill& kill : history.kills()) {
    if (kill.bumped_bytes == 0 || kill.time == kNever) continue;
    const Minute minute = MinuteOf(kill.time);
    if (seen_to != kUnset && minute >= seen_from - kMinutesPerDay &&
        minute <= seen_to + kMinutesPerHour) {
      continue;
    }
    if (last_ == kUnset) AdvanceTo(minute);
    growth_.Remember(LevelOf(static_cast<double>(kill.bumped_bytes)), age_of(minute));
    filled = true;
  }
  return filled;
}

}  // namespace vpa::policy::adaptive
