// How many pods a workload will have once its HPA has reacted to right-sizing.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "capacity/inventory.h"

namespace vpa::capacity {

class ReplicaCounts {
 public:
  // `inventory` must outlive it.
  explicit ReplicaCounts(const Inventory& inventory);

  // At the present load. `workload` is a WorkloadKey, and `pods` are all of its pods.
  int64_t After(std::string_view workload, std::span<const Pod* const> pods,
                const Targets& targets) const;
  bool HasHpa(std::string_view workload) const { return hpas_.contains(workload); }

 private:
  absl::flat_hash_map<std::string, const hpa::Object*> hpas_;
};

}  // namespace vpa::capacity
