// Past usage, held in memory at 32 bytes a row.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "hpa/hpa.h"
#include "model/observation.h"
#include "model/size.h"

namespace vpa::usage {

using model::kMissing;
using model::kNoReading;
using model::kReadingPerUnit;
using model::Reading;

inline double InUnits(model::Resource resource, int64_t reading) {
  return static_cast<double>(reading) / static_cast<double>(kReadingPerUnit[resource]);
}

inline model::Size SizeOf(const Reading& request, const Reading& limit) {
  model::Size size = {model::ToUsage(request), model::ToUsage(limit)};
  for (const model::Resource resource : model::kResources) {
    size.limit[resource] = std::max<model::Amount>(size.limit[resource], 0);
    // As the API server does, for a container with a limit alone.
    if (size.request[resource] < 0) size.request[resource] = size.limit[resource];
  }
  return size;
}

// One container of one pod at one time.
struct Row {
  int64_t time_ms = 0;  // Unix time, from 0 to the year 2150
  std::string_view ns;
  std::string_view workload;
  std::string_view pod;
  std::string_view container;
  model::Observation observed;
  Reading request = kNoReading;
  std::string_view kind;  // of the workload; empty if not known
  bool init = false;      // known to be an init container or a native sidecar
  Reading limit = kNoReading;
};

struct Sample {
  static constexpr int kOriginBits = 20;

  int64_t time_ms : 64 - kOriginBits;
  uint64_t origin : kOriginBits;  // an index into ContainerTrace::origins
  model::Observation observed;
};

// What many samples share.
struct Origin {
  uint32_t pod = 0;  // an index into WorkloadTrace::pods
  Reading request = kNoReading;
  Reading limit = kNoReading;
};

struct ContainerTrace {
  std::string name;
  bool init = false;
  std::vector<Origin> origins;
  std::vector<Sample> samples;  // not empty; by time, then pod; one for each such pair

  const Origin& OriginOf(const Sample& sample) const { return origins[sample.origin]; }
};

struct WorkloadTrace {
  // Without the "kind/" that sets it apart from a namesake.
  std::string_view ObjectName() const { return std::string_view(name).substr(name.find('/') + 1); }

  std::string ns;
  std::string name;
  std::string kind;                        // empty if not known
  std::vector<std::string> pods;           // sorted
  std::vector<ContainerTrace> containers;  // sorted by name
  std::shared_ptr<const hpa::Hpa> hpa;     // null unless one is known to depend on its requests
};

struct Trace {
  std::vector<WorkloadTrace> workloads;  // sorted by namespace and name
  int64_t rows = 0;
  int64_t first_ms = 0;
  int64_t last_ms = 0;
  // Rows that repeated another's time, pod and container with other values. The higher were kept.
  int64_t conflicts = 0;
};

// Collects rows in any order. The trace does not depend on that order.
class TraceBuilder {
 public:
  static constexpr int64_t kMaxRows = 200'000'000;
  // Distinct sets of names, requests and limits.
  static constexpr size_t kMaxOrigins = 5'000'000;
  static constexpr size_t kMaxContainersPerWorkload = 1000;

  // ResourceExhausted past a limit.
  absl::Status Add(const Row& row);
  Trace Finish() &&;

 private:
  struct Draft {
    WorkloadTrace workload;
    absl::flat_hash_map<std::string, uint32_t> pods;
    absl::flat_hash_map<std::string, uint32_t> containers;
  };
  struct Place {
    WorkloadTrace* workload;
    uint32_t container;
    uint32_t origin;
  };

  absl::Status AddOrigin(const Row& row, size_t workload_key_size, Place& place);

  std::deque<Draft> drafts_;
  absl::flat_hash_map<std::string, Draft*> workloads_;
  absl::flat_hash_map<std::string, Place> places_;
  std::string key_;
  int64_t rows_ = 0;
};

}  // namespace vpa::usage
