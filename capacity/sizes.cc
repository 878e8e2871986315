#include "capacity/sizes.h"

#include <map>

namespace vpa::capacity {

Sizes Sizes::OfVpas(const Inventory& inventory) {
  std::map<std::string_view, const Recommendation*> by_name;
  for (const auto& [name, recommendation] : inventory.recommendations) {
    if (!recommendation.targets.empty()) by_name[name] = &recommendation;
  }
  Sizes sizes = {.name = "the VPAs' targets"};
  for (const auto& [name, own] : by_name)
    sizes.workloads.try_emplace(own->workload, WorkloadSize{own->targets});
  return sizes;
}

}  // namespace vpa::capacity
