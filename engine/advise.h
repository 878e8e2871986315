// From histories to advice: the policy's forecast for each container, then the guards.
#pragma once

#include <map>
#include <string>

#include "engine/advice.h"
#include "engine/guards/guards.h"
#include "engine/present.h"
#include "model/history.h"

namespace vpa::engine {

// See Policy::Prepare.
void PreparePolicy(Histories histories, const Options& options, const Settings& settings);

// Covers every container that is neither retired nor switched off. A resize that is due shows in
// the result, but counts as made only once the histories remember it.
enum class Remember : bool { kNo, kYes };
Advice Advise(Histories histories, const guards::Inputs& inputs, Remember remember = Remember::kNo);
// Only has the histories remember. For guarded settings.
void Settle(Histories histories, const guards::Inputs& inputs);

// By container; negative where there is none.
using Targets = std::map<std::string, model::Usage, std::less<>>;
// What the safety guards and the quotas make of targets that some recommender has published. An
// empty history is taken to be out of reach rather than short. `sized_for_hpa` says that they are
// a step under the workload's HPA already.
Advice Review(Histories histories, const guards::Inputs& inputs, const Targets& targets,
              bool sized_for_hpa);

}  // namespace vpa::engine
