#include "cli/policy_in_use.h"

#include <algorithm>

namespace vpa::cli {
namespace {

using recommender::VpaStatus;

bool Reproduces(const recommender::Vpa& vpa, const engine::Settings& settings) {
  const engine::Advice advice = vpa.workload().Preview(settings);
  return std::ranges::all_of(
      vpa.object().status.containers, [&](const VpaStatus::Container& published) {
        const engine::ContainerAdvice* own = advice.Find(published.name);
        return own != nullptr &&
               std::ranges::all_of(model::kResources, [&](model::Resource resource) {
                 return !own->resources[resource] ||
                        own->resources[resource]->uncapped_target.Milli() ==
                            published.values[VpaStatus::kUncappedTarget][resource];
               });
      });
}

}  // namespace

engine::Settings WithPolicyInUse(const recommender::Vpa& vpa, const checkpoint::PolicyNote& note,
                                 GivenPolicy given) {
  const engine::Workload& workload = vpa.workload();
  engine::Settings noted = workload.settings();
  given.kind |= noted.policy.kind.has_value();
  given.risk |= noted.policy.risk.has_value();
  noted.policy.kind =
      given.kind ? workload.policy() : policy::ParsePolicy(note.policy).value_or(workload.policy());
  noted.policy.risk =
      given.risk ? workload.risk() : policy::ParseRisk(note.risk).value_or(workload.risk());
  // With no learner's state, the history has only ever been under a policy that needs none.
  const bool has_learnt = std::ranges::any_of(workload.histories(), [](const auto& history) {
    return history->learner() != nullptr || !history->dormant_learner().empty();
  });
  if (!has_learnt || Reproduces(vpa, noted)) return noted;

  engine::Settings other = noted;
  for (const policy::Kind kind : policy::kKinds) {
    for (const policy::Risk risk :
         {*noted.policy.risk, policy::Risk::kBalanced, policy::Risk::kLow, policy::Risk::kHigh}) {
      if ((given.kind && kind != noted.policy.kind) || (given.risk && risk != noted.policy.risk))
        continue;
      other.policy.kind = kind;
      other.policy.risk = risk;
      if (Reproduces(vpa, other)) return other;
    }
  }
  return noted;
}

}  // namespace vpa::cli
