#include "gitops/checkout.h"

#include <memory>

#include "base/status.h"
#include "gitops/discovery.h"
#include "gitops/matching.h"
#include "gitops/proof.h"
#include "gitops/workspace.h"
#include "gitops/yaml_edit.h"

namespace vpa::gitops {

absl::StatusOr<Report> EditCheckout(const std::string& directory,
                                    std::span<const plan::Change> changes) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Workspace> workspace, Workspace::Open(directory));
  Report report;
  if (changes.empty()) return report;
  const Discovery discovery = Discover(*workspace, changes);
  std::vector<Placement> placements = Match(*workspace, discovery, changes);

  std::map<const Source*, std::vector<Placement*>> by_source;
  for (Placement& placement : placements) {
    if (placement.status.ok() && !placement.fields.empty())
      by_source[placement.source].push_back(&placement);
  }
  for (const std::unique_ptr<Source>& source : discovery.sources) {
    const std::vector<Placement*>& own = by_source[source.get()];
    if (!own.empty()) source->Locate(own);
    for (Placement* placement : own)
      placement->status = WithContext(source->label, placement->status);
  }
  Prove(*workspace, discovery.sources, placements);

  ASSIGN_OR_RETURN(report.files, workspace->Save());
  for (std::string& file : report.files) file = workspace->Show(file);
  for (const Placement& placement : placements) {
    if (placement.status.ok()) {
      ++(placement.fields.empty() ? report.already_there : report.written);
    } else {
      report.unplaced.push_back({placement.change, std::string(placement.status.message())});
    }
  }
  report.skipped = workspace->skipped();
  return report;
}

std::string Snippet(const plan::Change& change) {
  Json pod = Json::object();
  for (const plan::ContainerChange& container : change.containers) {
    pod[container.init ? "initContainers" : "containers"].push_back(
        {{"name", container.name}, {"resources", plan::ToJson(container.after)}});
  }
  return ToYaml(pod);
}

}  // namespace vpa::gitops
