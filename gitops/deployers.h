// What Argo CD Applications, and Flux HelmReleases and Kustomizations, say is deployed.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gitops/release.h"
#include "gitops/source.h"
#include "gitops/workspace.h"

namespace vpa::gitops {

struct Deployments {
  // Takes in `object`, which is in `file`, if it is one of those kinds.
  void Add(const Workspace& workspace, const std::string& file, const Object& object);
  // Where objects go that name no namespace, for a manifest or a kustomization's folder.
  std::set<std::string> NamespacesOf(const std::string& path) const;

  struct Helm {
    std::string file;   // that declares it
    std::string chart;  // its folder; empty if the chart or some values are not in the checkout
    ReleaseSpec spec;
  };
  struct Folder {
    std::set<std::string> namespaces;
    bool recursive = false;
  };
  std::vector<Helm> releases;
  std::map<std::string, Folder> folders;
};

}  // namespace vpa::gitops
