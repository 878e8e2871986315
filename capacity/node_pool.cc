#include "capacity/node_pool.h"

#include <string_view>

#include "base/duration.h"
#include "capacity/schedule.h"

namespace vpa::capacity {
namespace {

// When it allows no node to be disrupted. Karpenter allows none under a budget that it cannot read.
WeekMinutes MinutesAtZero(kube::Value budget) {
  const std::string nodes = budget.Get("nodes").Json();
  if (nodes.find_first_not_of("\"0%") != std::string::npos) return {};
  const absl::StatusOr<absl::Duration> duration = ParseGoDuration(budget.Get("duration").String());
  const WeekMinutes always = WeekMinutes().set();
  return duration.ok() ? CoveredMinutes(budget.Get("schedule").String(), *duration).value_or(always)
                       : always;
}

bool AppliesTo(kube::Value budget, std::string_view reason) {
  bool applies = !budget.Get("reasons").present();
  budget.Get("reasons").ForEachElement([&](kube::Value own) { applies |= own.String() == reason; });
  return applies;
}

}  // namespace

NodePool NodePool::Read(kube::Value object) {
  const kube::Value spec = object.Get("spec");
  const kube::Value disruption = spec.Get("disruption");
  NodePool pool = {.is_static = spec.Get("replicas").present(),
                   .never_consolidates = disruption.Get("consolidateAfter").String() == "Never",
                   .policy = std::string(disruption.Get("consolidationPolicy").String()),
                   .limits = Resources::Read(spec, 0, "limits")};
  // The second is its name in v1beta1.
  if (pool.policy == "WhenEmptyOrUnderutilized" || pool.policy == "WhenUnderutilized")
    pool.policy.clear();
  WeekMinutes empty;
  WeekMinutes underutilized;
  disruption.Get("budgets").ForEachElement([&](kube::Value budget) {
    const WeekMinutes closed = MinutesAtZero(budget);
    if (AppliesTo(budget, "Empty")) empty |= closed;
    if (AppliesTo(budget, "Underutilized")) underutilized |= closed;
  });
  pool.holds_empty = empty.all();
  pool.holds_underutilized = underutilized.all();
  spec.Get("template").Get("spec").Get("requirements").ForEachElement([&](kube::Value own) {
    pool.requirements.push_back(NodeRequirement::Read(own));
  });
  return pool;
}

}  // namespace vpa::capacity
