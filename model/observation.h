// What happened to one container: a measurement, or an OOM kill.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "absl/time/time.h"
#include "model/resource.h"

namespace vpa::model {

// Nanocores and bytes: finer than an Amount, since idle containers use under 1m.
using Reading = PerResource<int64_t>;
inline constexpr int64_t kMissing = -1;
inline constexpr Reading kNoReading = {kMissing, kMissing};
inline constexpr PerResource<int64_t> kReadingPerUnit = {1'000'000'000, 1};

// CPU is rounded up to millicores. In both directions, what is missing stays negative.
inline Usage ToUsage(const Reading& reading) {
  const auto [nanocores, bytes] = reading;
  return {nanocores < 0 ? kMissing : nanocores / 1'000'000 + (nanocores % 1'000'000 > 0 ? 1 : 0),
          bytes};
}
inline Reading ToReading(const Usage& usage) {
  constexpr Amount kMostMillicores = 1'000'000'000'000;  // so that nanocores fit
  const auto [millicores, bytes] = usage;
  return {millicores < 0 ? kMissing : std::min(millicores, kMostMillicores) * 1'000'000, bytes};
}

// What was measured at one time. Every source fills one in, and traces, pods and histories pass it
// on whole to the policy. So a new signal is a field here, and a line in Merge.
struct Observation {
  static Observation Of(const Usage& amounts) { return {.usage = ToReading(amounts)}; }

  // Takes in another report of the same time, keeping the higher values. Returns whether they
  // disagreed.
  bool Merge(const Observation& other) {
    bool disagreed = false;
    const auto merge = [&](int64_t& ours, int64_t theirs) {
      disagreed |= ours != theirs && std::min(ours, theirs) != kMissing;
      ours = std::max(ours, theirs);
    };
    for (const Resource resource : kResources) merge(usage[resource], other.usage[resource]);
    cache_kib = std::max(cache_kib, other.cache_kib);
    throttled = std::max(throttled, other.throttled);
    oom_kills = std::max(oom_kills, other.oom_kills);
    return disagreed;
  }

  // These two are negative where that was not measured. Setting a negative value changes nothing.
  // The part of the memory usage that is page cache.
  int64_t cache_bytes() const { return int64_t{cache_kib} * 1024; }
  void SetCache(int64_t bytes) {
    if (bytes >= 0) cache_kib = static_cast<int32_t>(std::min<int64_t>(bytes / 1024, INT32_MAX));
  }
  // The share of CFS periods in which the CPU limit stopped the container.
  double throttled_share() const { return static_cast<double>(throttled) / kThrottledSteps; }
  void SetThrottled(double share) {
    if (share >= 0) {
      throttled = static_cast<int16_t>(std::lround(std::min(share, 1.0) * kThrottledSteps));
    }
  }

  static constexpr int kThrottledSteps = 10'000;

  Reading usage = kNoReading;
  // Narrow, since a trace holds millions.
  int32_t cache_kib = kMissing;
  int16_t throttled = kMissing;
  // Since the observation before. Only stored history has them here; live ones come as OomKills.
  uint16_t oom_kills = 0;
};

struct OomKill {
  absl::Time time;
  // The same in every report of this kill, and different for the container's other kills.
  int64_t id = 0;
  // The memory that proved too little: the request, or the usage at an eviction.
  Amount memory_bytes = 0;
  // The container's memory limit; 0 if it had none or that is not known.
  Amount limit_bytes = 0;
  // Its share of a pod-level request, if it has no request of its own.
  Amount pod_share_bytes = 0;
  // Whether it died too soon after its start for any sample to tell what it needs. If that is not
  // known, a fresh kill of a container that never gave a sample is taken to be such a death.
  std::optional<bool> at_start;
  // The sizes above were given after the kill, and the run's own are not known.
  bool answered = false;
};

// How far a spike that no sample saw is believed to have gone past the known peak.
inline constexpr Amount kUnseenSpike = 2;

// Ids for OomKill, which differ between the three kinds. They are stored, so keep them as they are.
// A container dies at most once a second. `run` counts its runs from 0.
inline int64_t KillId(absl::Time time) { return 2 * absl::ToUnixSeconds(time); }
inline int64_t EvictionId(absl::Time time) { return KillId(time) + 1; }
inline int64_t UndatedKillId(int64_t run) { return -1 - std::clamp<int64_t>(run, 0, INT32_MAX); }

}  // namespace vpa::model
