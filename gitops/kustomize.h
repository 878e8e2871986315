// Kustomizations as sources.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "gitops/source.h"
#include "gitops/workspace.h"

namespace vpa::gitops {

struct Kustomizations {
  // One for each that no other uses, or that is deployed by itself. Its path is its folder.
  std::vector<std::unique_ptr<Source>> sources;
  // The files that any kustomization reads; those that several of the sources read; and those
  // that one source may edit.
  std::set<std::string> read, shared, editable;
};

// `deployed` has the folders that Argo CD or Flux applies.
Kustomizations FindKustomizations(Workspace& workspace, const std::set<std::string>& deployed);

}  // namespace vpa::gitops
