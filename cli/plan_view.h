// What status and report take from the plan's analysis.
#pragma once

#include "cli/kubectl.h"
#include "engine/settings.h"
#include "overview/overview.h"

namespace vpa::cli {

// Adds the risks of workloads with no VPA, and why the plan would hold a change back. It plans from
// the checkpoints, and adds nothing for someone who may not read what a plan needs.
void AddPlanView(Kubectl& kubectl, const engine::Options& options, overview::Overview& overview);

}  // namespace vpa::cli
