// Reads a cluster's workloads and their surroundings, for a plan.
#pragma once

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/kubectl.h"
#include "cli/vpa_set.h"
#include "plan/subject.h"

namespace vpa::cli {

// In the chosen namespaces. What may not be listed is noted as a gap; it fails only if no kind of
// workload may. `vpas` must be empty, and gets the VPAs.
absl::StatusOr<plan::Cluster> SurveyCluster(Kubectl& kubectl, VpaSet& vpas, absl::Time now);

}  // namespace vpa::cli
