// Accepts edits only if rendering shows that they do what is wanted, and nothing else.
#pragma once

#include <memory>
#include <span>

#include "gitops/source.h"
#include "gitops/workspace.h"

namespace vpa::gitops {

// Has the workspace keep the edits of those placements that pass, and gives the others a status.
// Every source that is in use and reads an edited file is rendered again.
void Prove(Workspace& workspace, std::span<const std::unique_ptr<Source>> sources,
           std::span<Placement> placements);

}  // namespace vpa::gitops
