// What an observer can tell of the cluster autoscaler's doings from its Events and its status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kube/value.h"

namespace vpa::capacity {

inline constexpr std::string_view kDeletionTaint = "ToBeDeletedByClusterAutoscaler";

struct AutoscalerEvent {
  enum class Type : uint8_t { kOther, kFailedScaleUp, kEviction, kScaleDown };

  static AutoscalerEvent Read(kube::Value event);

  std::string uid;
  int64_t count = 1;  // how often it has happened so far
  Type type = Type::kOther;
  std::string_view reason;  // as a metric's label, for a failed scale-up or a scale-down
  std::string node;         // for a scale-down
};

// From the text of the ConfigMap cluster-autoscaler-status, as YAML or in its older form.
struct AutoscalerStatus {
  static AutoscalerStatus Parse(std::string_view text);

  std::optional<int64_t> unregistered;
  std::optional<int64_t> long_unregistered;
  int64_t node_groups = 0;
};

// The autoscaler stops when too many nodes are unready.
inline bool IsSafeToAutoscale(int64_t unready, int64_t nodes) {
  return unready <= 3 || unready * 100 <= nodes * 45;
}

}  // namespace vpa::capacity
