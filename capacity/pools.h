// Which pool each node is in, and how far that pool may shrink.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "capacity/inventory.h"
#include "capacity/pool_size.h"

namespace vpa::capacity {

struct Pool {
  // Most clouds keep a pool's bounds outside the cluster.
  enum class Scaling : uint8_t { kUnknown, kFixed, kAutoscaled };

  Scaling scaling = Scaling::kUnknown;
  Bounds bounds;  // if autoscaled
  bool karpenter = false;
  const NodePool* node_pool = nullptr;  // if it is Karpenter's, and was listed
};

// The pool of all workers, in a cluster where nothing names a pool.
inline constexpr std::string_view kUnnamedPool = "(all)";

struct Pools {
  static Pools Of(const Inventory& inventory);

  std::map<std::string, Pool> by_name;                    // includes those with no nodes
  absl::flat_hash_map<const Node*, std::string> of_node;  // lacks the nodes in no pool
};

// The size of one of the inventory's OpenShift MachineSets.
PoolSize SizeOf(const Inventory& inventory, const MachineSet& set);

}  // namespace vpa::capacity
