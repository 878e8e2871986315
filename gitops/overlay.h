// A kustomization that is deployed: finds the patch or manifest that sets a value, or adds a patch.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "gitops/source.h"

namespace vpa::gitops {

class Overlay : public Source {
 public:
  explicit Overlay(Workspace& workspace) : workspace_(workspace) {}
  absl::StatusOr<Tree> Render() override;
  void Locate(std::span<Placement* const> placements) override;

  std::string file;                // the kustomization itself
  std::set<std::string> editable;  // of the inputs, those that are not part of a base
  std::set<std::string> copies;    // the inputs as they are named, which may be through links
  absl::Status obstacle;           // why it cannot be rendered offline

 private:
  // How far to go beyond the values that are written, in the order of preference.
  enum Reach : uint8_t { kWritten, kInResources, kInContainers };
  // A place for a request or limit in an editable file.
  struct Slot {
    std::string file;
    Path path;
    bool in_json_patch = false;
    bool whole_operation = false;  // the value of an operation, which goes if the value does
  };
  using Slots = absl::flat_hash_map<const Field*, Slot>;

  std::vector<Slot> ListSlots(Reach reach);
  void Trace(Reach reach, std::span<const Field* const> fields, Slots& found);
  absl::StatusOr<Tree> RenderWith(std::span<const Edit> edits);
  void AddPatch(Placement& placement, std::span<const Field* const> fields);

  Workspace& workspace_;
  std::set<std::string> created_;
};

}  // namespace vpa::gitops
