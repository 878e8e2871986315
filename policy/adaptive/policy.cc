// The adaptive policy keeps a Learner in each history.
#include "policy/policy.h"

#include <memory>

#include "policy/adaptive/learner.h"

namespace vpa::policy {
namespace {

using adaptive::Learner;

adaptive::Outlook OutlookOf(const Inputs& inputs) {
  return {&inputs.options.adaptive, inputs.risk, inputs.lasting};
}

// Null if the history has none.
Learner* LearnerOf(const model::History& history) {
  return dynamic_cast<Learner*>(history.learner());
}

class AdaptivePolicy : public Policy {
 public:
  Traits traits() const override {
    return {.uses_risk = true, .sizes_sidecars = true, .always_guarded = true};
  }

  void Prepare(model::History& history, const Inputs& inputs) const override {
    if (Learner* learner = LearnerOf(history)) return learner->SetOutlook(OutlookOf(inputs));
    history.SetLearner(std::make_unique<Learner>(OutlookOf(inputs)));
  }

  Forecast Predict(const model::History& history, const Inputs& inputs) const override {
    const adaptive::Outlook outlook = OutlookOf(inputs);
    const Learner* own = LearnerOf(history);
    if (own != nullptr && own->outlook() == outlook) return own->Predict();
    Learner preview = own != nullptr ? *own : Learner(outlook);
    if (own == nullptr) preview.Absorb(history.dormant_learner(), history);
    preview.SetOutlook(outlook);
    // A preview asks where the policy would go, not how it would take over.
    if (preview.memo().hold.target == model::Usage()) preview.memo().hold = {};
    return preview.Predict();
  }
};

}  // namespace

const Policy& Adaptive() {
  static const AdaptivePolicy kPolicy;
  return kPolicy;
}

Memo* MemoOf(model::History& history) {
  Learner* const learner = LearnerOf(history);
  return learner != nullptr ? &learner->memo() : nullptr;
}

}  // namespace vpa::policy
