// What right-sizing is to change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "capacity/inventory.h"
#include "capacity/pod.h"

namespace vpa::capacity {

struct WorkloadSize {
  Targets targets;
  // Its replicas at the daily peak, with today's requests and with the targets; 0 if not known.
  int64_t peak_today = 0;
  int64_t peak_after = 0;
};

struct Sizes {
  // Every VPA's target. Where VPAs share a workload, the first by name counts.
  static Sizes OfVpas(const Inventory& inventory);

  std::string name;                                          // "the VPAs' targets"
  absl::flat_hash_map<std::string, WorkloadSize> workloads;  // by WorkloadKey
};

}  // namespace vpa::capacity
