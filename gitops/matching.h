// Decides which object in the checkout each change is about.
#pragma once

#include <span>
#include <vector>

#include "gitops/discovery.h"
#include "gitops/source.h"
#include "plan/change.h"

namespace vpa::gitops {

// A placement for each change, in order: with its source, object and fields, or else a status.
// An object must have the change's kind, name and containers, and its old or new values. One that
// names no namespace is taken only if no other object or change fits as well.
std::vector<Placement> Match(const Workspace& workspace, const Discovery& discovery,
                             std::span<const plan::Change> changes);

}  // namespace vpa::gitops
