// The size of an OpenShift pool, and checks of a change to it against the autoscaler's limits.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "capacity/autoscaler.h"
#include "capacity/machineset.h"

namespace vpa::capacity {

struct PoolSize {
  int64_t least() const { return bounds ? bounds->min : replicas; }
  int64_t most() const { return bounds ? bounds->max : replicas; }
  friend bool operator==(const PoolSize&, const PoolSize&) = default;

  int64_t replicas = 0;
  std::optional<Bounds> bounds;  // if autoscaled
};

// A MachineAutoscaler's bounds beat the annotations, which the operator copies from it.
PoolSize SizeOf(const MachineSet& set, std::span<const MachineAutoscaler> autoscalers);
// The error names the flag at fault.
absl::Status Validate(const PoolSize& size);

struct PoolCheck {
  enum class Level : uint8_t { kInfo, kWarning, kError };
  static constexpr std::array<std::string_view, 3> kLevelNames = {"info", "warning", "error"};

  int number;  // as in docs/openshift.md
  Level level;
  std::string message;
};

struct PoolChange {
  std::vector<PoolSize> others;
  std::optional<PoolSize> before;  // nothing for a new pool
  PoolSize after;
  int64_t max_nodes_total = 0;  // 0: no limit
  int64_t node_ceiling = kDefaultNodeCeiling;
};

std::vector<PoolCheck> CheckPools(const PoolChange& change);

}  // namespace vpa::capacity
