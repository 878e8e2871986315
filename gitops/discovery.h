// Finds all that a checkout renders.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gitops/deployers.h"
#include "gitops/source.h"
#include "gitops/workspace.h"
#include "plan/change.h"

namespace vpa::gitops {

struct Discovery {
  // Rendered, and each with some file in the directory.
  std::vector<std::unique_ptr<Source>> sources;
  // Releases that cannot be rendered offline.
  std::vector<Deployments::Helm> remote;
};

// What cannot be read or rendered goes to Workspace::Skip.
Discovery Discover(Workspace& workspace, std::span<const plan::Change> changes);

}  // namespace vpa::gitops
