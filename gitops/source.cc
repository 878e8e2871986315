#include "gitops/source.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "gitops/yaml_edit.h"

namespace vpa::gitops {
namespace {

bool Holds(const Node& node, model::Resource resource, model::Amount amount) {
  if (node.kind == Node::kNull) return amount < 0;
  const absl::StatusOr<kube::Quantity> quantity =
      kube::Quantity::Parse(absl::StripAsciiWhitespace(node.text));
  return quantity.ok() && AmountOf(resource, *quantity) == amount;
}

Path PodSpecPath(const plan::Change& change) {
  return {change.PodSpecPath().begin(), change.PodSpecPath().end()};
}

}  // namespace

std::string_view Object::ns() const {
  const std::string_view own = (*node)["metadata"]["namespace"].text;
  return own == kUnknownNamespace ? "" : own;
}

std::vector<Object> ObjectsIn(const Node& documents) {
  std::vector<Object> objects;
  for (const Node::Entry& document : documents.entries) {
    const Object object = {document.value.get(), {document.key}};
    if (object.kind().ends_with("List")) {
      for (const Node::Entry& item : (*object.node)["items"].entries) {
        objects.push_back({item.value.get(), {document.key, "items", item.key}});
      }
    } else if (!object.kind().empty()) {
      objects.push_back(object);
    }
  }
  return objects;
}

Json Field::Value() const { return amount < 0 ? Removal() : Json(plan::Spell(resource, amount)); }

bool Field::IsMetBy(const Node& rendering) const {
  return Holds(rendering.At(path), resource, amount);
}

const Node& PodSpec(const Object& object, const plan::Change& change) {
  return object.node->At(PodSpecPath(change));
}

absl::StatusOr<std::vector<Field>> FieldsToChange(const Object& object,
                                                  const plan::Change& change) {
  std::vector<Field> fields;
  for (const plan::ContainerChange& container : change.containers) {
    const std::string_view list = container.init ? "initContainers" : "containers";
    const std::vector<Node::Entry>& all = PodSpec(object, change)[list].entries;
    const auto own = std::ranges::find(
        all, container.name, [](const Node::Entry& item) { return (*item.value)["name"].text; });
    if (own == all.end())
      return absl::NotFoundError(absl::StrCat("it has no container ", Quoted(container.name)));
    for (const plan::Part part : plan::kParts) {
      for (const model::Resource resource : model::kResources) {
        const Path tail =
            Join({}, {"resources", plan::kPartNames[part], model::kResourceNames[resource]});
        const Node& value = own->value->At(tail);
        const model::Amount before = container.before[part][resource],
                            after = container.after[part][resource];
        // Admission may have added what the checkout leaves out.
        if (Holds(value, resource, after) || (before == after && value.kind == Node::kNull))
          continue;
        if (!Holds(value, resource, before)) {
          return absl::FailedPreconditionError(absl::StrCat(
              container.name, " has ", tail[1], ".", tail[2], " ",
              value.kind == Node::kNull ? "unset" : Quoted(value.text), " there, not ",
              before < 0 ? "unset" : plan::Spell(resource, before), " as in the cluster"));
        }
        fields.push_back(
            {Join(Join(Join(object.path, PodSpecPath(change)), {list, own->key}), tail), &container,
             part, resource, after});
      }
    }
  }
  return fields;
}

std::string Marker(size_t number, bool cpu) {
  return absl::StrCat(7'310'001 + 2 * number, cpu ? "m" : "Mi");
}

void Manifest::Locate(std::span<Placement* const> placements) {
  for (Placement* placement : placements) {
    for (const Field& field : placement->fields)
      placement->edits.push_back({path, field.path, field.Value()});
  }
}

}  // namespace vpa::gitops
