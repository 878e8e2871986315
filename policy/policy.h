// A policy forecasts what one container needs. Guards then decide what is safe to apply.
#pragma once

#include <array>
#include <optional>

#include "model/history.h"
#include "model/resource.h"
#include "policy/estimate.h"
#include "policy/evidence.h"
#include "policy/settings.h"

namespace vpa::policy {

// What a policy is told about one container besides its history.
struct Inputs {
  const Options& options;
  const Settings& settings;
  Risk risk;
  // Nothing will resize the pods, so a size must last through the week.
  bool lasting;
  // The safety guards will run, and need evidence.
  bool guarded;
};

struct Forecast {
  model::PerResource<Estimate> estimates;
  std::optional<Evidence> evidence;  // if it is guarded
};

// Stateless: what a policy learns lives in the history, as its model::Learner.
class Policy {
 public:
  // What the rest of Snug may need to know, in place of asking which policy it is.
  struct Traits {
    bool uses_risk = false;
    bool sizes_sidecars = false;
    // An OOM kill counts as the memory peak in KnownKill::bumped_bytes, and in no other way.
    bool kill_is_peak = false;
    // Its estimates move all the time and have no bounds. The safety guards always run, and the
    // last of them decides when pods are resized.
    bool always_guarded = false;
  };

  virtual ~Policy() = default;
  virtual Traits traits() const = 0;

  // Called before the history's first sample and whenever `inputs` may have changed. Another policy
  // may have had it until now. Repeating it changes nothing. The options must outlive the history.
  virtual void Prepare(model::History& history, const Inputs& inputs) const = 0;

  // The history may have been prepared with other inputs or by another policy. The result is then
  // what these would give from now on.
  virtual Forecast Predict(const model::History& history, const Inputs& inputs) const = 0;
};

// Each is defined beside its arithmetic.
const Policy& Classic();
const Policy& Adaptive();

inline const Policy& Get(Kind kind) {
  constexpr std::array<const Policy& (*)(), kKinds.size()> kPolicies = {Classic, Adaptive};
  return kPolicies[static_cast<int>(kind)]();
}

// What later evidence will have as its memo. Null unless the history was prepared as guarded.
Memo* MemoOf(model::History& history);

}  // namespace vpa::policy
