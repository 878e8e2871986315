// History in; the recommendation, and the reasons for it, out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kube/quantity.h"
#include "model/history.h"
#include "model/resource.h"
#include "model/workload.h"
#include "policy/estimate.h"
#include "policy/settings.h"

namespace vpa::policy {

// The steps after the estimate, in order.
enum class Step : uint8_t {
  kEstimate,
  kFloor,
  kRounding,
  kWholeCores,
  kMinAllowed,
  kMaxAllowed,
  kLimitRange,
  kNodeFit
};

struct ResourceRecommendation {
  kube::Quantity lower;
  kube::Quantity target;
  kube::Quantity upper;
  kube::Quantity uncapped_target;

  Estimate estimate;
  // This container's share of the pod's floor.
  model::Amount floor = 0;
  // The last step that changed the target.
  Step decided_by = Step::kEstimate;
  // For the last two steps: what had too little room, such as "node a".
  std::string bound_by;
};

struct ContainerRecommendation {
  const model::History* history;
  // Empty for a resource that is not controlled.
  model::PerResource<std::optional<ResourceRecommendation>> resources;
};

// Sorted by container name.
using Recommendation = std::vector<ContainerRecommendation>;

// Readies a workload for its policy, which may have to see each sample. Call it before the first
// sample and whenever `settings` change. Containers that appear later are covered, so `settings`
// and `options` must stay alive while any may. Repeating it is cheap and changes nothing.
void Prepare(model::Workload& workload, const Settings& settings, const Options& options);
void Prepare(model::Workload& workload, Settings&& settings, const Options& options) = delete;

// Covers every container that is neither retired nor switched off, even one with no samples.
// `settings` need not be those of the last Prepare: the result is then what they would give from
// now on, and the workload stays as it is.
Recommendation Recommend(const model::Workload& workload, const Settings& settings,
                         const Options& options);

// `quantity` in millicores or bytes, rounded up.
inline model::Amount AmountOf(model::Resource resource, const kube::Quantity& quantity) {
  return resource == model::kCpu ? quantity.Milli() : quantity.Units();
}

// An amount as upstream writes it: CPU in decimal, memory in binary.
inline kube::Quantity QuantityOf(model::Resource resource, model::Amount amount) {
  return resource == model::kCpu
             ? kube::Quantity::FromMilli(amount)
             : kube::Quantity::FromUnits(amount, kube::Quantity::Format::kBinary);
}

}  // namespace vpa::policy
