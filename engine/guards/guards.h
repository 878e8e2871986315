// Guards: small pure rules that turn a policy's estimates into values that are safe to apply.
// These run under every policy, after those in safety.h.
#pragma once

#include <string_view>

#include "engine/advice.h"
#include "engine/context.h"
#include "engine/settings.h"

namespace vpa::engine::guards {

struct Inputs {
  const Options& options;
  const Settings& settings;
  const Context& context;
};

// Each states what holds of the target and both bounds once it has run. A later guard wins over an
// earlier one.

// In floors_and_caps.cc, with upstream's arithmetic.
// None is below ResourceAdvice::floor.
void Floor(const Inputs& inputs, Advice& advice);
// Each is a multiple of Options::round_to, unless memory is humanized afterwards.
void Round(const Inputs& inputs, Advice& advice);
// CPU is in whole cores for the containers that ask for it.
void WholeCores(const Inputs& inputs, Advice& advice);
// None is below minAllowed.
void MinAllowed(const Inputs& inputs, Advice& advice);
// None is above maxAllowed.
void MaxAllowed(const Inputs& inputs, Advice& advice);

// In fit.cc. Targets that share too little room are lowered in proportion. A limit that the pod's
// other containers use up alone is ignored.
// Each container, and the pod, is within the LimitRange's maximum.
void FitLimitRange(const Inputs& inputs, Advice& advice);
// The pod fits the node that costs its targets least.
void FitNode(const Inputs& inputs, Advice& advice);

// In quota.cc. What would grow shares the room in proportion.
// A pod with these targets, and the limits that they bring, is within every quota.
void FitQuotas(const Inputs& inputs, Advice& advice);

// One container's share of the pod's floor, when so many `containers` share it.
model::Amount FloorShare(model::Resource resource, const Options& options, size_t containers);
// The container's maxAllowed, or else the recommender's. Zero is no limit.
kube::Quantity MaxFor(const ContainerPolicy& own, model::Resource resource, const Options& options);

struct Guard {
  // A cap holds the target away from what the usage calls for, and is worth an Event. So is a
  // safety guard that protects the pod from its forecast.
  enum class Cap : uint8_t { kNone, kRaises, kLowers, kProtects };

  // For programs; it never changes.
  std::string_view name;
  // Null for those in safety.h.
  void (*apply)(const Inputs&, Advice&);
  Cap cap;
  // Ends the sentence that explains a target. $0 is the target, and $1 is `bound_by`.
  std::string_view phrase;
  // A few words beside a verdict, for a guard that bears on one.
  std::string_view label;
};

// In the order of Step.
inline constexpr Guard kGuards[] = {
    {"estimate", nullptr, Guard::Cap::kNone, ""},
    {"floor", Floor, Guard::Cap::kNone, ", raised to $0 by the minimum for a pod"},
    {"rounding", Round, Guard::Cap::kNone, ", rounded to $0"},
    {"whole_cores", WholeCores, Guard::Cap::kNone, ", rounded to $0 for whole cores"},
    {"min_allowed", MinAllowed, Guard::Cap::kRaises, ", raised to $0 by minAllowed"},
    {"max_allowed", MaxAllowed, Guard::Cap::kLowers, ", lowered to $0 by maxAllowed"},
    {"limit_range", FitLimitRange, Guard::Cap::kLowers, ", lowered to $0 to fit $1"},
    {"node_fit", FitNode, Guard::Cap::kLowers, ", lowered to $0 to fit $1"},
    {"quota", FitQuotas, Guard::Cap::kLowers, ", lowered to $0 to fit $1", "quota"},
    // The four with no phrase give the estimate a new basis, which says it all.
    {"recent_usage", nullptr, Guard::Cap::kNone, "", "recent peak"},
    {"recurring_peak", nullptr, Guard::Cap::kProtects, "", "recurring peak"},
    {"limit_headroom", nullptr, Guard::Cap::kProtects,
     ", raised to $0 to keep the limit 15% above the week's peak", "near its limit"},
    {"follows_limit", nullptr, Guard::Cap::kProtects,
     ", held to $0 since cache or a heap may fill any limit", "fills any limit"},
    {"oom_kill", nullptr, Guard::Cap::kNone, "", "OOM kill"},
    {"growth_cap", nullptr, Guard::Cap::kLowers, "", "growth cap"},
    {"heap", nullptr, Guard::Cap::kProtects, ", raised to $0 so that the limit holds the heap",
     "heap"},
    {"cpu_limit", nullptr, Guard::Cap::kProtects,
     ", raised to $0 so that the CPU limit does not throttle it", "CPU limit"},
    {"no_evidence", nullptr, Guard::Cap::kProtects,
     ", kept at the present $0 until there is a day of history", "short history"},
    {"resize_cost", nullptr, Guard::Cap::kNone, ", kept at $0 until a resize pays"},
    {"resize_budget", nullptr, Guard::Cap::kProtects,
     ", kept at $0 since the pod has used up its restarts for now", "restart budget"},
    // In hpa.h.
    {"hpa_wait", nullptr, Guard::Cap::kProtects,
     ", kept at $0 until there is a day of the total demand under its HPA", "HPA, short history"},
    {"hpa_fit", nullptr, Guard::Cap::kNone, ", set to $0 to suit its HPA", "HPA"},
    {"hpa_max", nullptr, Guard::Cap::kProtects,
     ", set to $0 so that its HPA stays clear of maxReplicas", "HPA near its maximum"},
    {"hpa_cost", nullptr, Guard::Cap::kNone,
     ", set to $0 as a step toward the pod that costs least under its HPA", "HPA"},
    {"hpa_starved", nullptr, Guard::Cap::kProtects,
     ", set to $0 so that no container starves while its HPA sees room", "HPA, starved"},
    {"hpa_unknown", nullptr, Guard::Cap::kProtects,
     ", kept at the present $0 since an HPA may depend on it", "HPA unknown"},
};

inline const Guard& Of(Step step) { return kGuards[static_cast<int>(step)]; }

// How a guard changes values: passes the target and both bounds through `change`, and notes `step`
// if the target moves. Returns whether it did.
template <typename Change>
bool Adjust(ResourceAdvice& own, Step step, Change change) {
  const kube::Quantity before = own.target;
  for (kube::Quantity* value : {&own.lower, &own.target, &own.upper}) *value = change(*value);
  if (Of(step).cap == Guard::Cap::kNone) own.uncapped_target = own.target;
  if (own.target != before) own.decided_by = step;
  return own.target != before;
}

}  // namespace vpa::engine::guards
