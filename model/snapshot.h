// A history as plain data, to be stored or handed to another workload.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "histogram/histogram.h"
#include "histogram/instant.h"
#include "model/demand_record.h"
#include "model/resource.h"

namespace vpa::model {

// A hash that never changes, because it is stored: 64-bit FNV-1a.
constexpr uint64_t StableHash(std::string_view text, uint64_t hash = 0xcbf29ce484222325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

// Stands for a pod's name within one workload. 52 bits, which every JSON reader keeps exactly.
using PodKey = int64_t;
constexpr PodKey KeyOf(std::string_view pod_name) {
  return static_cast<PodKey>(StableHash(pod_name) & ((uint64_t{1} << 52) - 1));
}

// What all of a container name's samples add up to.
struct Aggregate {
  PerResource<histogram::Histogram> histograms;
  // Of CPU samples.
  Instant first_sample = kNever;
  Instant last_sample = kNever;
  int64_t sample_count = 0;
};

// One running container's latest samples and current memory window.
struct Window {
  Instant last_cpu = kNever;
  Instant last_memory = kNever;
  // Once set, peak() is in the memory histogram, timed at `end`.
  Instant end = kNever;
  Amount usage_peak = 0;
  Amount oom_peak = 0;

  Amount peak() const { return std::max(usage_peak, oom_peak); }
};

struct PodWindow {
  PodKey pod = 0;
  Window window;
  // The peak was taken out of the snapshot's histogram, and must be put back.
  bool withheld = false;
};

// An OOM kill that has been dealt with, and must not be again.
struct KnownKill {
  PodKey pod = 0;
  int64_t id = 0;
  Instant time = kNever;
  // The peak that it counted as; 0 if it came too late to count.
  Amount bumped_bytes = 0;
};

// What Learner::Save gave. The model does not look inside.
struct LearnerState {
  std::string bytes;  // empty if there is none
  // The history's latest sample when the learner was last fed.
  Instant as_of = kNever;
};

struct Snapshot {
  Aggregate aggregate;
  std::vector<PodWindow> windows;
  std::vector<KnownKill> kills;  // oldest first
  int absent_loops = 0;
  LearnerState learner;
  std::optional<DemandRecord> demand;
};

}  // namespace vpa::model
