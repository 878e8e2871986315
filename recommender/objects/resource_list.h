// Reads CPU and memory from a ResourceList: requests, limits or usage.
#pragma once

#include <string_view>

#include "kube/value.h"
#include "model/resource.h"

namespace vpa::recommender {

// Call it for each visit that ForEachField pays to the list. What it lacks stays as it is.
inline void ReadResourceList(const kube::Field& list, model::Usage& amounts) {
  list.ForEachEntry([&](std::string_view name, kube::Value amount) {
    for (const model::Resource resource : model::kResources) {
      if (name != model::kResourceNames[resource]) continue;
      amounts[resource] = model::AmountOf(resource, amount.ToQuantity());
    }
  });
}

}  // namespace vpa::recommender
