// A Helm chart in the checkout, rendered by the user's `helm`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/json.h"
#include "gitops/workspace.h"
#include "gitops/yaml_tree.h"

namespace vpa::gitops {

// Values are held as Json whose scalars are strings of YAML, such as `3` and `"3"`, or null.
// This lays `layer` over `values` as Helm does.
void MergeValues(Json& values, const Node& layer);
// Null if it is absent.
const Json& ValueAt(const Json& values, std::span<const std::string> path);
std::string ValuesToText(const Json& values);

class Chart {
 public:
  Chart(Workspace& workspace, std::string folder)
      : workspace_(workspace), folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }
  std::string name() const;

  // `args` follow the release and the chart on the command line of `helm template`.
  // A probe is not held to the chart's schema.
  absl::StatusOr<Tree> Render(const std::string& release, std::vector<std::string> args,
                              bool probe);

  // The values of its subcharts, each under its name or alias.
  const Json& SubchartValues();
  // The paths of values that templates name and that look like a container's resources.
  std::vector<Path> ResourcesInTemplates() const;

 private:
  absl::Status Prepare(const std::string& folder, int depth);
  Json SubchartValues(const std::string& folder, int depth);

  Workspace& workspace_;
  std::string folder_;
  std::optional<absl::Status> prepared_;
  bool may_fetch_schemas_ = false;
  std::optional<Json> subchart_values_;
};

}  // namespace vpa::gitops
