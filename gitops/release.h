// A Helm release: finds the value that feeds a request or limit, and the file to set it in.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "gitops/chart.h"
#include "gitops/source.h"

namespace vpa::gitops {

// A place that holds values, or could.
struct Layer {
  std::string file;
  Path path = {"0"};    // to a map, or to a string of YAML
  bool shared = false;  // with other releases, so not to be edited
};

struct ReleaseSpec {
  std::string name;
  std::string ns;  // empty if not known
  // The weakest first, which is the chart's own values.yaml.
  std::vector<Layer> layers;
  std::vector<std::string> flags;  // for `helm template`
};

class Release : public Source {
 public:
  Release(Workspace& workspace, std::shared_ptr<Chart> chart, ReleaseSpec spec);
  absl::StatusOr<Tree> Render() override;
  void Locate(std::span<Placement* const> placements) override;

 private:
  // Paths in the values that are marked together.
  using Slots = std::vector<Path>;
  struct Found {
    // A value that feeds several containers may be a default that each can override.
    absl::flat_hash_map<const Field*, Path> own, common;
  };

  absl::StatusOr<std::vector<Json>> ReadLayers();
  absl::StatusOr<Tree> RenderWith(const std::string& values, bool probe);
  void Trace(const Json& values, std::span<const Slots> groups,
             std::span<const Field* const> fields, int& renders, Found& found);
  absl::Status Set(const std::vector<Json>& layers, const Json& values, const Path& slot,
                   Json value, std::vector<Edit>& edits);

  Workspace& workspace_;
  std::shared_ptr<Chart> chart_;
  ReleaseSpec spec_;
  // The last rendering, since many releases may be in one file of which little changed.
  std::string last_values_;
  Tree last_;
};

}  // namespace vpa::gitops
