// A policy forecasts what one container needs. Guards then decide what is safe to apply.
#pragma once

#include <array>

#include "model/history.h"
#include "model/resource.h"
#include "policy/estimate.h"
#include "policy/settings.h"

namespace vpa::policy {

// What a policy is told about one container besides its history.
struct Inputs {
  const Options& options;
  const Settings& settings;
  Risk risk;
  // A resize leaves the container running.
  bool in_place;
  // Guards will keep its targets within these, so a move beyond them changes no pod. A `most` of
  // zero is no limit.
  model::Usage least;
  model::Usage most;
  model::PerResource<bool> controlled;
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
  };

  virtual ~Policy() = default;
  virtual Traits traits() const = 0;

  // Called before the history's first sample and whenever `inputs` may have changed. Another policy
  // may have had it until now. Repeating it changes nothing.
  virtual void Prepare(model::History& history, const Inputs& inputs) const = 0;

  // The history may have been prepared with other inputs or by another policy. The result is then
  // what these would give from now on.
  virtual model::PerResource<Estimate> Forecast(const model::History& history,
                                                const Inputs& inputs) const = 0;
};

// Each is defined beside its arithmetic.
const Policy& Classic();
const Policy& Adaptive();

inline const Policy& Get(Kind kind) {
  constexpr std::array<const Policy& (*)(), kKinds.size()> kPolicies = {Classic, Adaptive};
  return kPolicies[static_cast<int>(kind)]();
}

}  // namespace vpa::policy
