#include "capacity/pools.h"

namespace vpa::capacity {
namespace {

std::string_view NameIn(std::string_view key) { return key.substr(key.find('/') + 1); }

Pool PoolWith(const std::optional<Bounds>& bounds) {
  return bounds ? Pool{Pool::Scaling::kAutoscaled, *bounds} : Pool{Pool::Scaling::kFixed};
}

bool IsControlPlane(const Node& node) {
  return node.labels.Find("node-role.kubernetes.io/control-plane") ||
         node.labels.Find("node-role.kubernetes.io/master");
}

// Empty if it is in none.
std::string_view PoolName(const Inventory& inventory, const Node& node) {
  if (!node.LabelledPool().empty()) return node.LabelledPool();
  if (!node.machine.empty()) {
    // A MachineSet names a machine by adding "-" and five characters to its own name, which it
    // first cuts to fit 63.
    constexpr size_t kSuffix = 5;
    constexpr size_t kLongestName = 63;
    const std::string_view machine = node.machine;
    if (NameIn(machine).size() == kLongestName) {
      // The name cannot tell apart sets that differ only in what was cut. The first by name wins.
      std::string_view first;
      for (const auto& [key, set] : inventory.machine_sets) {
        if (!(key + "-").starts_with(machine.substr(0, machine.size() - kSuffix))) continue;
        if (first.empty() || set.name < first) first = set.name;
      }
      if (!first.empty()) return first;
    }
    const std::string_view set = machine.substr(0, machine.rfind('-'));
    const bool exists = inventory.Has(Kind::kMachineSet) ? inventory.machine_sets.contains(set)
                                                         : !IsControlPlane(node);
    return exists ? NameIn(set) : "";
  }
  if (node.owner_kind != "MachineSet" && node.owner_kind != "MachinePool") return "";
  const auto set = inventory.capi_sets.find(node.owner);
  const bool owned = set != inventory.capi_sets.end() && !set->second.deployment.empty();
  return owned ? set->second.deployment : NameIn(node.owner);
}

}  // namespace

PoolSize SizeOf(const Inventory& inventory, const MachineSet& set) {
  for (const auto& [key, autoscaler] : inventory.machine_autoscalers) {
    if (autoscaler.target == set.name && autoscaler.ns == set.ns) {
      return SizeOf(set, {&autoscaler, 1});
    }
  }
  return SizeOf(set, {});
}

Pools Pools::Of(const Inventory& inventory) {
  Pools pools;
  for (const auto& [key, set] : inventory.capi_sets) {
    if (set.deployment.empty()) pools.by_name[set.name] = PoolWith(set.AnnotatedBounds());
  }
  for (const auto& [key, set] : inventory.capi_deployments) {
    pools.by_name[set.name] = PoolWith(set.AnnotatedBounds());
  }
  for (const auto& [key, set] : inventory.machine_sets) {
    pools.by_name[set.name] = PoolWith(SizeOf(inventory, set).bounds);
  }
  for (const auto& [name, own] : inventory.node_pools) {
    pools.by_name[name] = {
        .scaling = own.is_static ? Pool::Scaling::kFixed : Pool::Scaling::kAutoscaled,
        .karpenter = true,
        .node_pool = &own};
  }
  const auto join = [&](const Node& node, std::string_view name) {
    pools.by_name[pools.of_node[&node] = std::string(name)].karpenter |= node.IsKarpenters();
  };
  for (const auto& [key, node] : inventory.nodes) {
    if (const std::string_view name = PoolName(inventory, node); !name.empty()) join(node, name);
  }
  if (!pools.by_name.empty()) return pools;
  for (const auto& [key, node] : inventory.nodes) {
    if (!IsControlPlane(node)) join(node, kUnnamedPool);
  }
  return pools;
}

}  // namespace vpa::capacity
