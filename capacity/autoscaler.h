// OpenShift's ClusterAutoscaler object: its settings, their ranges, and checks of pools against it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "capacity/machineset.h"
#include "kube/value.h"

namespace vpa::capacity {

inline constexpr std::string_view kClusterAutoscalerApi = "autoscaling.openshift.io/v1";
// The operator ignores any other.
inline constexpr std::string_view kAutoscalerName = "default";
inline constexpr int64_t kDefaultNodeCeiling = 500;
inline constexpr int64_t kLeastNodesTotal = 3;
inline constexpr int64_t kDefaultGraceSeconds = 600;
inline constexpr int64_t kDefaultPriorityThreshold = -10;

// A field that is unset takes the cluster autoscaler's default.
struct AutoscalerSettings {
  static AutoscalerSettings Read(kube::Value object);
  // What a new autoscaler gets.
  static AutoscalerSettings Defaults(int64_t node_ceiling);

  // Takes the editable fields that `changes` has.
  void Apply(const AutoscalerSettings& changes);
  // Checks the editable fields that are set. The error names each flag at fault, and its range.
  absl::Status Validate(int64_t node_ceiling) const;
  // An object with the editable fields that are set, which also serves as a merge patch.
  std::string Json() const;
  // In the layout of `rosa describe autoscaler`.
  std::string Describe() const;

  friend bool operator==(const AutoscalerSettings&, const AutoscalerSettings&) = default;

  // Editable.
  std::optional<int64_t> max_nodes_total;
  std::optional<int64_t> max_pod_grace_period;  // seconds
  std::optional<std::string> max_node_provision_time;
  std::optional<int64_t> pod_priority_threshold;
  // Only read.
  std::optional<double> utilization_threshold;
  std::optional<bool> ignore_daemonsets;
  std::optional<bool> skip_local_storage;
};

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
