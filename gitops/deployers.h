// What Argo CD Applications, and Flux HelmReleases and Kustomizations, say is deployed.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "gitops/release.h"
#include "gitops/source.h"
#include "gitops/workspace.h"

namespace vpa::gitops {

struct Deployments {
  // The values of a HelmRelease, or of a patch to one.
  struct Part {
    std::string name;
    bool patch = false;
    Layer values;
  };

  // Takes in `object`, which is in `file`, if it is one of those kinds.
  void Add(const Workspace& workspace, const std::string& file, const Object& object);
  // Takes in a HelmRelease that the kustomization in `folder` made of `own` parts, the patches
  // last.
  void AddRendered(Workspace& workspace, const std::string& folder, const Object& object,
                   std::span<const Part> own);
  // Where objects go that name no namespace, for a manifest or a kustomization's folder.
  std::set<std::string> NamespacesOf(const std::string& path) const;

  struct Helm {
    std::string file;   // that declares it
    std::string chart;  // its folder; empty if the chart or some values are not in the checkout
    ReleaseSpec spec;
    bool flux = false;
  };
  struct Folder {
    std::set<std::string> namespaces;
    bool recursive = false;
  };
  std::vector<Helm> releases;
  std::multimap<std::string, Part> parts;  // by file
  std::map<std::string, Folder> folders;
};

}  // namespace vpa::gitops
