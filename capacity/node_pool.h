// Karpenter's NodePool.
#pragma once

#include <string>
#include <vector>

#include "capacity/resources.h"
#include "capacity/rules.h"
#include "kube/value.h"

namespace vpa::capacity {

struct NodePool {
  static NodePool Read(kube::Value object);

  // Whether all its nodes together may have that capacity.
  bool Allows(const Resources& capacity) const {
    return (limits.cpu == 0 || capacity.cpu <= limits.cpu) &&
           (limits.memory == 0 || capacity.memory <= limits.memory);
  }

  bool is_static = false;  // it keeps a number of replicas
  bool never_consolidates = false;
  std::string policy;  // empty: WhenEmptyOrUnderutilized
  // Whether its budgets leave no minute of the week for removing such nodes.
  bool holds_empty = false;
  bool holds_underutilized = false;
  // For the nodes that it starts.
  std::vector<NodeRequirement> requirements;
  Resources limits;  // 0 is none
};

}  // namespace vpa::capacity
