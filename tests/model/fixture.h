// A workload to feed by hand.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "model/history.h"
#include "model/history_set.h"
#include "model/pod.h"

namespace vpa::model {

inline constexpr absl::Time kStart = absl::FromUnixSeconds(1'735'689'600);  // 2025-01-01
inline constexpr Amount kMi = 1 << 20;
inline constexpr Amount kGi = 1 << 30;

inline absl::Time Hour(double hours) { return kStart + absl::Hours(hours); }

// By bucket. A peak whose window ends a day after kStart weighs 1.
using Peaks = std::map<int, double>;
inline Peaks PeaksOf(const Aggregate& aggregate) {
  const histogram::Histogram& memory = aggregate.histograms[kMemory];
  Peaks peaks;
  int bucket = memory.first_bucket();
  for (const double weight : memory.weights()) {
    const double days = absl::ToDoubleHours(ToTime(memory.reference()) - Hour(24)) / 24;
    if (weight > 1e-3) peaks[bucket] = std::round(weight * std::exp2(days) * 100) / 100;
    ++bucket;
  }
  return peaks;
}

// Buckets, from floor(log(1 + bytes / 2e8) / log(1.05)).
inline constexpr int kBucketOf1Gi = 37;
inline constexpr int kBucketOf1GiBumped = 41;
inline constexpr int kBucketOf2Gi = 50;

// Its pods have one container, "app". The clock stands at the latest time given.
struct Fixture {
  Pod& pod(const std::string& name = "a", const std::vector<std::string>& containers = {"app"}) {
    const auto [entry, added] = pods.try_emplace(name, name);
    if (added) entry->second.Join(workload, containers);
    return entry->second;
  }
  Outcome Sample(absl::Time time, Amount bytes, const std::string& name = "a") {
    return pod(name).AddSample("app", time, Observation::Of({500, bytes}), Now(time));
  }
  Outcome Kill(absl::Time time, Amount bytes, const std::string& name = "a") {
    const OomKill kill = {.time = time, .id = 2 * absl::ToUnixSeconds(time), .memory_bytes = bytes};
    return pod(name).AddKill("app", kill, Now(time));
  }
  // A sample each minute.
  void Steady(double from_hour, double to_hour, Amount bytes = kGi) {
    for (absl::Time time = Hour(from_hour); time < Hour(to_hour); time += absl::Minutes(1)) {
      Sample(time, bytes);
    }
  }
  absl::Time Now(absl::Time time) {
    return std::max(time, ToTime(history().aggregate().last_sample));
  }
  History& history() { return workload.FindOrAdd("app"); }
  Peaks peaks() { return PeaksOf(history().aggregate()); }
  int64_t samples() { return history().aggregate().sample_count; }

  Options options;
  HistorySet workload{options};
  std::map<std::string, Pod> pods;
};

}  // namespace vpa::model
