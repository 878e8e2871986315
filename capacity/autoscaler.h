// OpenShift's ClusterAutoscaler object: its settings and their ranges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
  std::string ToJson() const;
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

}  // namespace vpa::capacity
