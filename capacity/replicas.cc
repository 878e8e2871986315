#include "capacity/replicas.h"

#include <vector>

namespace vpa::capacity {

ReplicaCounts::ReplicaCounts(const Inventory& inventory) {
  for (const auto& [key, object] : inventory.hpas) {
    if (!object.hpa->DependsOnRequests()) continue;
    const std::string_view ns = std::string_view(key).substr(0, key.find('/'));
    const hpa::Object*& own = hpas_[WorkloadKey(ns, object.target_kind, object.target_name)];
    if (own == nullptr || object.hpa->name < own->hpa->name) own = &object;
  }
}

int64_t ReplicaCounts::After(std::string_view workload, std::span<const Pod* const> pods,
                             const Targets& targets) const {
  const auto found = hpas_.find(workload);
  if (found == hpas_.end()) return std::ssize(pods);
  // Only the ratio of the sums matters, so each pod's containers may stand beside the others'.
  std::vector<hpa::Resize> resizes;
  for (const Pod* pod : pods) {
    for (const auto& [name, role, requests] : pod->demand.containers) {
      if (role == Container::Role::kInit) continue;
      const auto own = targets.find(name);
      const Target target = own != targets.end() ? own->second : Target();
      resizes.push_back(
          {name,
           {requests.cpu, requests.memory},
           {target.cpu.value_or(requests.cpu), target.memory.value_or(requests.memory)}});
    }
  }
  return hpa::React(*found->second->hpa, static_cast<int32_t>(pods.size()),
                    found->second->utilization, resizes);
}

}  // namespace vpa::capacity
