#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/guards/guards.h"

namespace vpa::engine::guards {
namespace {

using model::Amount;
using model::Resource;

// A pod this close to a capped target is not evicted for the rest.
constexpr double kCloseEnough = 0.9;

struct Part {
  ResourceAdvice* advice;
  double weight;  // what a unit of its request takes of the quota
  double base;    // what it keeps whatever the room
  double target;
};

// `most` is of the pod's requests, or else of its limits.
void Fit(const Inputs& inputs, Resource resource, bool of_limits, Amount most,
         std::string_view name, Advice& advice) {
  double present = 0;
  for (const auto& [key, size] : inputs.context.quotas.pod.containers) {
    present += static_cast<double>((of_limits ? size.limit : size.request)[resource]);
  }
  // Pods differ during a resize, and the room may then be less than the largest has.
  const double kept = present > 0 ? std::min(static_cast<double>(most) / present, 1.0) : 1;
  double room = static_cast<double>(most) - present;
  double growth = 0;
  std::vector<Part> parts;
  for (ContainerAdvice& container : advice.containers) {
    const model::Size* size = inputs.context.quotas.pod.Find(container.name);
    std::optional<ResourceAdvice>& own = container.resources[resource];
    if (size == nullptr || !own) continue;
    const bool follows = inputs.settings.For(container.name).limits_follow;
    const double weight = of_limits ? (follows ? size->LimitRatio(resource) : 0) : 1;
    const auto request = static_cast<double>(size->request[resource]);
    const auto target = static_cast<double>(AmountOf(resource, own->target));
    const double base = std::min(target, request * kept);
    room += (request - base) * weight;
    growth += (target - base) * weight;
    if (weight > 0) parts.push_back({&*own, weight, base, target});
  }
  if (growth <= room || growth == 0) return;
  const double share = std::max(room, 0.0) / growth;
  for (const auto& [own, weight, base, target] : parts) {
    const double amount = std::max(base + (target - base) * share, 1.0);
    const kube::Quantity cap = QuantityOf(resource, model::ToAmount(amount));
    if (cap >= own->target) continue;
    own->target = cap;
    own->lower = std::min(own->lower, QuantityOf(resource, model::ToAmount(amount * kCloseEnough)));
    own->decided_by = Step::kQuota;
    own->bound_by = absl::StrCat("ResourceQuota ", name);
  }
}

}  // namespace

void FitQuotas(const Inputs& inputs, Advice& advice) {
  for (const auto& [name, requests, limits] : inputs.context.quotas.all) {
    for (const Resource resource : model::kResources) {
      if (requests[resource] >= 0) Fit(inputs, resource, false, requests[resource], name, advice);
      if (limits[resource] >= 0) Fit(inputs, resource, true, limits[resource], name, advice);
    }
  }
}

}  // namespace vpa::engine::guards
