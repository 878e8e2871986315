// Covers the time that the histograms have seen and the learner has not: from before the policy
// was switched on, or while classic or upstream ran.
#include <algorithm>
#include <optional>

#include "model/history_set.h"
#include "model/pod.h"
#include "policy/adaptive/learner.h"

namespace vpa::policy::adaptive {
namespace {

using model::kCpu;
using model::kMemory;

// What stands in for each of an hour's ranks, and for its peak.
constexpr std::array<double, CpuForecast::kRanks> kCpuPercentiles = {0.96, 0.87, 0.7, 0.5};
constexpr double kMemoryPercentile = 0.9;

// The ends of the bucket with that percentile; both 0 if there is none.
std::pair<model::Amount, model::Amount> BucketAt(const model::History& history,
                                                 model::Resource resource, double percentile) {
  const std::optional<int> bucket = history.aggregate().histograms[resource].Percentile(percentile);
  if (!bucket) return {};
  return {*bucket > 0 ? model::BucketEnd(resource, *bucket - 1) : 0,
          model::BucketEnd(resource, *bucket)};
}

Level StandIn(const model::History& history, model::Resource resource, double percentile) {
  const auto [start, end] = BucketAt(history, resource, percentile);
  return end > 0 ? LevelOf((start + end) / 2) : kNone;
}

// The CPU limit of a present pod, if a tenth of the samples lie at it; else 0.
model::Amount PinnedLimit(const model::History& history) {
  const auto [start, end] = BucketAt(history, kCpu, 0.9);
  for (const model::Pod* pod : history.set().pods()) {
    const model::Size* size = pod->size() ? pod->size()->Find(history.name()) : nullptr;
    const model::Amount limit = size != nullptr ? size->limit[kCpu] : 0;
    if (start <= limit && start >= limit * 85 / 100 && end >= limit * 97 / 100) return limit;
  }
  return 0;
}

}  // namespace

void Learner::FillIn(const model::History& history) {
  const model::Aggregate& aggregate = history.aggregate();
  const Minute seen_from = clock_.first();
  const Minute seen_to = clock_.latest();
  if (aggregate.first_sample != kNever && aggregate.first_sample <= aggregate.last_sample) {
    const Minute from = MinuteOf(aggregate.first_sample);
    const Minute to = MinuteOf(aggregate.last_sample);
    const bool later = seen_from == kUnset || to > seen_to + kMinutesPerHour;
    const bool earlier = seen_from != kUnset && from < seen_from - kMinutesPerHour;
    if (later) {
      EndSlot(kSlotMinutes);
      MoveTo(std::max(to, seen_to), /*covers=*/0);
      FillHours(history, clock_.AgeOf(to), clock_.AgeOf(seen_from == kUnset ? from : seen_to));
      if (const model::Amount peak = history.OpenPeak()) memory_.Add(0, LevelOf(peak));
      if (const model::Amount limit = PinnedLimit(history)) cpu_limit_.AssumePinned(to, limit);
    }
    const bool short_of_it = earlier && clock_.minutes() < kMinutesPerDay;
    if (earlier) FillHours(history, clock_.AgeOf(std::min(seen_from, to)), clock_.AgeOf(from));
    if (later || earlier) {
      const int64_t most =
          std::max<int64_t>(aggregate.sample_count - 1, 0) * SampleClock::kLongestGap;
      clock_.Extend(from, static_cast<int>(std::min<int64_t>(to - from, most)));
    }
    if ((later || short_of_it) && clock_.minutes() >= kMinutesPerDay) {
      memory_.Assume(StandIn(history, kMemory, kMemoryPercentile));
      memo_.hold = {.inherited = true};
    }
  }

  const Minute counted_to = kills_.latest();
  for (const model::KnownKill& kill : history.kills()) {
    if (kill.bumped_bytes == 0 || kill.time == kNever) continue;
    const Minute minute = MinuteOf(kill.time);
    const bool was_watching = minute >= seen_from - kMinutesPerDay && minute <= counted_to;
    if (was_watching) continue;
    if (!clock_.started()) MoveTo(minute, /*covers=*/0);
    if (clock_.latest() - minute < kHoursPerWeek * kMinutesPerHour) {
      kills_.Remember(minute, kill.bumped_bytes);
    }
  }
}

void Learner::FillHours(const model::History& history, int youngest, int oldest) {
  CpuForecast::Ranks ranks;
  for (int rank = 0; rank < CpuForecast::kRanks; ++rank) {
    ranks[rank] = StandIn(history, kCpu, kCpuPercentiles[rank]);
  }
  const Level peak = StandIn(history, kMemory, kMemoryPercentile);
  // The present hour is left to real samples, so the one before it is always filled.
  oldest = std::clamp(oldest, 1, kForecastHours - 1);
  for (int age = std::clamp(youngest, 1, oldest); age <= oldest; ++age) {
    if (!cpu_.HasHour(age)) cpu_.RaiseHour(age, ranks);
    if (!memory_.HasHour(age)) memory_.RaiseHour(age, peak);
  }
}

}  // namespace vpa::policy::adaptive
