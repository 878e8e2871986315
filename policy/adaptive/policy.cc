// The adaptive policy keeps a Learner in each history.
#include "policy/policy.h"

#include <memory>

#include "policy/adaptive/learner.h"

namespace vpa::policy {
namespace {

using adaptive::Constraints;
using adaptive::Learner;

Constraints ConstraintsOf(const Inputs& inputs) {
  Constraints constraints = {.risk = inputs.risk, .in_place = inputs.in_place};
  for (const model::Resource resource : model::kResources) {
    constraints.least[resource] = adaptive::LevelOf(static_cast<double>(inputs.least[resource]));
    if (inputs.most[resource] > 0) {
      constraints.most[resource] = adaptive::LevelOf(static_cast<double>(inputs.most[resource]));
    }
    if (!inputs.controlled[resource]) constraints.most[resource] = 0;
  }
  return constraints;
}

// Null if the history has none, or another policy's.
Learner* LearnerOf(const model::History& history) {
  return dynamic_cast<Learner*>(history.learner());
}

class AdaptivePolicy : public Policy {
 public:
  Traits traits() const override { return {.uses_risk = true, .sizes_sidecars = true}; }

  void Prepare(model::History& history, const Inputs& inputs) const override {
    if (Learner* learner = LearnerOf(history))
      return learner->SetConstraints(ConstraintsOf(inputs));
    history.SetLearner(std::make_unique<Learner>(ConstraintsOf(inputs)));
  }

  model::PerResource<Estimate> Forecast(const model::History& history,
                                        const Inputs& inputs) const override {
    const auto both = [](const Learner& learner) -> model::PerResource<Estimate> {
      return {learner.EstimateFor(model::kCpu), learner.EstimateFor(model::kMemory)};
    };
    const Constraints constraints = ConstraintsOf(inputs);
    const Learner* own = LearnerOf(history);
    if (own != nullptr && own->constraints() == constraints) return both(*own);
    Learner preview = own != nullptr ? *own : Learner(constraints);
    if (own == nullptr) preview.Absorb(history.dormant_learner(), history);
    preview.SetConstraints(constraints);
    return both(preview);
  }
};

}  // namespace

const Policy& Adaptive() {
  static const AdaptivePolicy kPolicy;
  return kPolicy;
}

}  // namespace vpa::policy
