// What each container of a pod has reserved.
#pragma once

#include <vector>

#include "kube/pod.h"
#include "overview/overview.h"

namespace vpa::cli {

// The requests in force, by container. A pod-level request is what the node sets aside, so what the
// containers' own leave of it is shared out: among those with none if there are any, and in
// proportion to their targets.
std::vector<model::Usage> RequestsInForce(const kube::PodView& pod,
                                          const overview::Workload& workload);

}  // namespace vpa::cli
