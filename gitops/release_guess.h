// Works out the releases of a chart that nothing in the checkout declares.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gitops/chart.h"
#include "gitops/source.h"
#include "plan/change.h"

namespace vpa::gitops {

// The releases of `chart` with the values in `file`, or its own if that is empty, whose names would
// give workloads that `changes` fit.
std::vector<std::unique_ptr<Source>> GuessReleases(Workspace& workspace,
                                                   const std::shared_ptr<Chart>& chart,
                                                   const std::string& file,
                                                   std::span<const plan::Change> changes);

}  // namespace vpa::gitops
