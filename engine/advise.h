// From histories to advice: the policy's forecast for each container, then the guards.
#pragma once

#include <memory>
#include <span>

#include "engine/advice.h"
#include "engine/guards/guards.h"
#include "model/history.h"

namespace vpa::engine {

using Histories = std::span<const std::unique_ptr<model::History>>;

// See Policy::Prepare.
void PreparePolicy(Histories histories, const Options& options, const Settings& settings);

// Covers every container that is neither retired nor switched off.
Advice Advise(Histories histories, const guards::Inputs& inputs);

}  // namespace vpa::engine
