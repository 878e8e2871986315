// What a pod should request, and why. Plain data, which outlives the workload that gave it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/quantity.h"
#include "model/resource.h"
#include "model/snapshot.h"
#include "policy/estimate.h"
#include "policy/settings.h"

namespace vpa::engine {

// The policy's estimate, and the guards. The gRPC API has the same list, so add at the end.
enum class Step : uint8_t {
  kEstimate,
  kFloor,
  kRounding,
  kWholeCores,
  kMinAllowed,
  kMaxAllowed,
  kLimitRange,
  kNodeFit,
  kQuota,
  kRecentUsage,
  kRecurringPeak,
  kLimitHeadroom,
  kFollowsLimit,
  kOomKill,
  kGrowthCap,
  kHeap,
  kCpuLimit,
  kNoEvidence,
  kResizeCost,
  kResizeBudget,
  // In the order of hpa::Reason.
  kHpaWait,
  kHpaFit,
  kHpaMax,
  kHpaCost,
  kHpaStarved,
  kHpaUnknown,
};

// Where a step left a target.
struct Adjustment {
  Step step = Step::kEstimate;
  model::Amount target = 0;
};

struct ResourceAdvice {
  kube::Quantity lower;
  kube::Quantity target;
  kube::Quantity upper;
  // The target before the first guard that is a cap.
  kube::Quantity uncapped_target;

  policy::Estimate estimate;
  // This container's share of the pod's floor.
  model::Amount floor = 0;
  // Whether there is any usage to go by.
  bool measured = false;
  // The last step that changed the target.
  Step decided_by = Step::kEstimate;
  // The last safety guard that changed it, if any did.
  Adjustment guard;
  // Where limits do not follow requests: what the present one should be raised to, or else 0.
  model::Amount higher_limit = 0;
  // What had too little room, such as "node a", if that decided.
  std::string bound_by;
};

struct ContainerAdvice {
  std::string name;
  // Empty for a resource that is not controlled.
  model::PerResource<std::optional<ResourceAdvice>> resources;
  // The latest OOM kill that counted; its time is kNever if there is none.
  model::KnownKill last_kill;
};

// Something about one container that its owner should know.
struct Warning {
  enum Kind : uint8_t { kShortHistory, kGrowthCapped, kLimitTooLow };
  Kind kind;
  std::string container;
};

struct Advice {
  // Null if there is no advice for it.
  const ContainerAdvice* Find(std::string_view container) const {
    const auto found = std::ranges::lower_bound(containers, container, {}, &ContainerAdvice::name);
    return found != containers.end() && found->name == container ? &*found : nullptr;
  }

  policy::Kind policy = {};
  std::optional<policy::Risk> risk;  // if the policy uses one
  // Both sorted by container name.
  std::vector<ContainerAdvice> containers;
  std::vector<Warning> warnings;
  // Why the pod has its size under the HPA of that name; kEstimate if it is not sized for one. With
  // kHpaUnknown there is no name, since HPAs cannot be read.
  Step scaling = Step::kEstimate;
  std::string hpa;
};

}  // namespace vpa::engine
