// Something in a checkout that renders to objects: a manifest, a kustomization or a Helm release.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gitops/workspace.h"
#include "gitops/yaml_tree.h"
#include "plan/change.h"

namespace vpa::gitops {

// Rendered with where the namespace is not known, and read as none.
inline constexpr std::string_view kUnknownNamespace = "snug-unknown-namespace";

struct Object {
  const std::string& kind() const { return (*node)["kind"].text; }
  const std::string& name() const { return (*node)["metadata"]["name"].text; }
  std::string_view ns() const;

  const Node* node = nullptr;
  Path path;  // in its rendering
};

// The documents that are objects, and the items of those that are lists.
std::vector<Object> ObjectsIn(const Node& documents);

// One request or limit that is to change.
struct Field {
  // For an Edit: the amount, or a removal.
  Json Value() const;
  bool IsMetBy(const Node& rendering) const;

  Path path;  // in the rendering; it ends with "resources", the part and the resource
  const plan::ContainerChange* container = nullptr;
  plan::Part part = plan::kRequests;
  model::Resource resource = model::kCpu;
  model::Amount amount = model::kMissing;
};

const Node& PodSpec(const Object& object, const plan::Change& change);

// What `object` still lacks of `change`. Fails if it lacks a container, or has a value that is
// neither the old nor the new one.
absl::StatusOr<std::vector<Field>> FieldsToChange(const Object& object, const plan::Change& change);

// A quantity that nobody would write, for finding out where a value ends up.
std::string Marker(size_t number, bool cpu);

class Source;

// A change on its way into the checkout.
struct Placement {
  const plan::Change* change = nullptr;
  Source* source = nullptr;
  Object object;
  std::vector<Field> fields;
  std::vector<Edit> edits;
  absl::Status status;  // why it cannot be made
};

class Source {
 public:
  virtual ~Source() = default;

  // The documents that the workspace's files now give.
  virtual absl::StatusOr<Tree> Render() = 0;
  // Gives each placement its edits, yet to be proved, or a status. It may use Workspace::Try.
  virtual void Locate(std::span<Placement* const> placements) = 0;

  std::string path;   // the file or folder that stands for it
  std::string label;  // for messages
  // The files that it reads and that some source might edit.
  std::set<std::string> inputs;
  // Where objects that name no namespace go, if that is known.
  std::set<std::string> namespaces;
  // Set if nothing says that it is deployed: the only changes that it may take.
  std::optional<std::set<const plan::Change*>> guessed_for;
  // Whether any other source that fits is a better guess.
  bool last_resort = false;
  Tree original;  // its rendering before any edit
};

// A file that is applied as it is.
class Manifest : public Source {
 public:
  explicit Manifest(Workspace& workspace) : workspace_(workspace) {}
  absl::StatusOr<Tree> Render() override { return workspace_.Read(path); }
  void Locate(std::span<Placement* const> placements) override;

 private:
  Workspace& workspace_;
};

}  // namespace vpa::gitops
