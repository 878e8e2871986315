#include "gitops/overlay.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "gitops/yaml_edit.h"

namespace vpa::gitops {
namespace {

// How much of "containers/N/resources/PART/RESOURCE" `path` ends with, past the N; else -1.
int Level(const Path& path) {
  for (int level = 0; level <= 3 && std::cmp_less(level + 1, path.size()); ++level) {
    const auto at = path.end() - level - 2;
    if (at[0] != "containers" && at[0] != "initContainers") continue;
    const bool fits = (level < 1 || at[2] == "resources") &&
                      (level < 2 || at[3] == "requests" || at[3] == "limits") &&
                      (level < 3 || at[4] == "cpu" || at[4] == "memory");
    return fits ? level : -1;
  }
  return -1;
}

// `placement`'s change, cut to `fields`, with every container as it is rendered.
plan::Change Remainder(const Placement& placement, std::span<const Field* const> fields) {
  plan::Change rest = *placement.change;
  rest.containers.clear();
  const bool merges = plan::PatchOf(rest).is_object();
  for (const bool init : {false, true}) {
    size_t needed = rest.containers.size();
    int32_t index = 0;
    for (const Node::Entry& item :
         PodSpec(placement.object, rest)[init ? "initContainers" : "containers"].entries) {
      const Node& resources = (*item.value)["resources"];
      plan::ContainerChange own = {.name = (*item.value)["name"].text,
                                   .init = init,
                                   .index = index++,
                                   .has_resources = resources.kind == Node::kMap,
                                   .has_part = {resources["requests"].kind == Node::kMap,
                                                resources["limits"].kind == Node::kMap}};
      for (const Field* field : fields) {
        if (field->container->name != own.name) continue;
        own.before[field->part][field->resource] =
            field->container->before[field->part][field->resource];
        own.after[field->part][field->resource] = field->amount;
      }
      // Kustomize moves the containers of a merge patch to the front, so name those before too.
      if (merges || own.before != own.after) rest.containers.push_back(own);
      if (own.before != own.after) needed = rest.containers.size();
    }
    rest.containers.resize(needed);
  }
  return rest;
}

}  // namespace

absl::StatusOr<Tree> Overlay::Render() {
  RETURN_IF_ERROR(obstacle);
  for (const std::string& input : copies) {
    const std::string real = Resolve("/", input);
    if (!IsFolder(real)) RETURN_IF_ERROR(workspace_.Copy(real));
    if (real != input) workspace_.Link(input, real);
  }
  // Argo CD and Flux can both allow files above the kustomization, and only the copy is there.
  std::vector<std::string> args = {"kustomize", workspace_.InCopy(path),
                                   "--load-restrictor=LoadRestrictionsNone"};
  absl::StatusOr<std::string> output = workspace_.Run("kubectl", args);
  if (absl::IsNotFound(output.status())) {
    args[0] = "build";
    if (auto other = workspace_.Run("kustomize", args); !absl::IsNotFound(other.status()))
      output = std::move(other);
  }
  RETURN_IF_ERROR(output.status());
  return ParseYaml(*output);
}

absl::StatusOr<Tree> Overlay::RenderWith(std::span<const Edit> edits) {
  const absl::Status tried = workspace_.Try(edits);
  absl::StatusOr<Tree> rendering = tried.ok() ? Render() : tried;
  RETURN_IF_ERROR(workspace_.Try({}));
  return rendering;
}

std::vector<Overlay::Slot> Overlay::ListSlots(Reach reach) {
  std::vector<Slot> slots;
  // `root` is at `where` in the file, and a JSON patch puts it at `pointer` in the object.
  const auto search = [&](const std::string& name, const Path& where, const Node& root,
                          const Path& pointer) {
    Walk(root, [&](const Path& inner, const Node& node) {
      if (node.anchored) return false;
      const int level = Level(Join(pointer, inner));
      const auto add = [&](std::initializer_list<std::string_view> tail) {
        const Node* step = &node;
        for (const std::string_view key : tail) {
          step = &(*step)[key];
          if (step->anchored || step->Find("<<") != nullptr) return;
        }
        slots.push_back(
            {name, Join(Join(where, inner), tail), !pointer.empty(), inner.empty() && level == 3});
      };
      if (level == 3 && node.kind <= Node::kScalar) add({});
      if (level < 0 || level == 3 || reach == kWritten || (level == 0 && reach == kInResources))
        return node.Find("<<") == nullptr;
      if (node.kind != Node::kMap || node.Find("$patch") != nullptr || node.Find("<<") != nullptr)
        return false;
      for (const std::string_view resource : model::kResourceNames) {
        if (level == 2) add({resource});
        for (const std::string_view part : plan::kPartNames) {
          if (level == 1) add({part, resource});
          if (level == 0) add({"resources", part, resource});
        }
      }
      return false;
    });
  };
  const auto search_all = [&](const std::string& name, const Path& where, const Node& documents) {
    for (const Node::Entry& document : documents.entries) {
      if (document.value->kind == Node::kMap)
        search(name, Join(where, {document.key}), *document.value, {});
      if (document.value->kind != Node::kList) continue;
      for (const Node::Entry& item : document.value->entries) {
        const Node& operation = *item.value;
        if (operation["op"].text != "add" && operation["op"].text != "replace") continue;
        search(name, Join(where, {document.key, item.key, "value"}), operation["value"],
               absl::StrSplit(operation["path"].text, '/'));
      }
    }
  };
  for (const std::string& name : editable) {
    const absl::StatusOr<Tree> documents = workspace_.Read(name);
    if (!documents.ok()) continue;
    search_all(name, {}, **documents);
    for (const std::string_view list : {"patches", "patchesStrategicMerge", "patchesJson6902"}) {
      for (const Node::Entry& item : (**documents)["0"][list].entries) {
        const Path where = item.value->kind == Node::kMap ? Join({}, {"0", list, item.key, "patch"})
                                                          : Join({}, {"0", list, item.key});
        const std::string& text = (*documents)->At(where).text;
        if (text.find('\n') == std::string::npos && !text.starts_with('[')) continue;
        if (const absl::StatusOr<Tree> inner = ParseYaml(text); inner.ok())
          search_all(name, where, **inner);
      }
    }
  }
  return slots;
}

// Renders with a marker in every slot, and sees which reach the fields and nothing else.
void Overlay::Trace(Reach reach, std::span<const Field* const> fields, Slots& found) {
  if (std::ranges::all_of(fields, [&](const Field* field) { return found.contains(field); }))
    return;
  const std::vector<Slot> slots = ListSlots(reach);
  if (slots.empty()) return;
  std::vector<Edit> edits;
  struct Use {
    const Slot* slot;
    int count = 0;
  };
  absl::flat_hash_map<std::string, Use> uses;
  for (const Slot& slot : slots) {
    const std::string marker = Marker(edits.size(), /*cpu=*/true);
    uses[marker] = {&slot};
    edits.push_back({slot.file, slot.path, marker});
  }
  const absl::StatusOr<Tree> rendering = RenderWith(edits);
  if (!rendering.ok()) return;
  Walk(**rendering, [&](const Path&, const Node& node) {
    if (const auto use = uses.find(node.text); use != uses.end()) ++use->second.count;
    return true;
  });
  for (const Field* field : fields) {
    const auto use = uses.find((*rendering)->At(field->path).text);
    if (use != uses.end() && use->second.count == 1) found.emplace(field, *use->second.slot);
  }
}

void Overlay::Locate(std::span<Placement* const> placements) {
  std::vector<const Field*> fields;
  for (const Placement* placement : placements) {
    for (const Field& field : placement->fields) fields.push_back(&field);
  }
  Slots slots;
  for (const Reach reach : {kWritten, kInResources, kInContainers}) Trace(reach, fields, slots);
  const auto edit_for = [&](const Field& field) {
    const Slot& slot = slots.at(&field);
    Edit edit = {slot.file, slot.path, field.Value()};
    if (field.amount < 0 && slot.whole_operation) edit.path.pop_back();
    return edit;
  };

  // Removing a value from a patch may uncover the base's.
  std::vector<Edit> removals;
  for (const Field* field : fields) {
    if (field->amount < 0 && slots.contains(field)) removals.push_back(edit_for(*field));
  }
  const absl::StatusOr<Tree> without = removals.empty() ? original : RenderWith(removals);

  for (Placement* placement : placements) {
    std::vector<const Field*> rest;
    for (const Field& field : placement->fields) {
      const bool uncovered = field.amount < 0 && !(without.ok() && field.IsMetBy(**without));
      if (!slots.contains(&field) || (uncovered && slots.at(&field).in_json_patch)) {
        rest.push_back(&field);
        continue;
      }
      placement->edits.push_back(edit_for(field));
      if (uncovered) placement->edits.back().value = nullptr;
    }
    if (!rest.empty()) AddPatch(*placement, rest);
  }
}

void Overlay::AddPatch(Placement& placement, std::span<const Field* const> fields) {
  const absl::StatusOr<Tree> documents = workspace_.Read(file);
  if (!documents.ok() || !editable.contains(file)) {
    placement.status = absl::FailedPreconditionError(
        "it is outside the directory, or a base of another kustomization");
    return;
  }
  // Patches apply before this kustomization's own prefix, suffix and namespace.
  const Node& own = (**documents)["0"];
  const Object& object = placement.object;
  const std::string name(absl::StripSuffix(absl::StripPrefix(object.name(), own["namePrefix"].text),
                                           own["nameSuffix"].text));
  Json target = {{"kind", object.kind()}, {"name", name}};
  if (own["namespace"].text.empty() && !object.ns().empty()) target["namespace"] = object.ns();

  const plan::Change rest = Remainder(placement, fields);
  Json patch = plan::PatchOf(rest);
  if (patch.is_object()) {
    Json* pod = &patch;
    for (const std::string_view key : rest.PodSpecPath()) pod = &(*pod)[key];
    for (Json& list : *pod) {
      for (Json& container : list) {
        if (container["resources"].empty()) container.erase("resources");
      }
    }
    patch = {{"apiVersion", (*object.node)["apiVersion"].text},
             {"kind", object.kind()},
             {"metadata", {{"name", name}}},
             {"spec", patch["spec"]}};
  } else {
    patch = Json::object({{"-", patch}});
  }

  std::string stem =
      absl::AsciiStrToLower(absl::StrCat(name.substr(0, 150), "-", object.kind(), "-resources"));
  std::ranges::replace_if(stem, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  std::string created = absl::StrCat(path, "/", stem, ".yaml");
  std::error_code ignored;
  for (int n = 2; exists(std::filesystem::symlink_status(created, ignored)) ||
                  !created_.insert(created).second;
       ++n) {
    created = absl::StrCat(path, "/", stem, "-", n, ".yaml");
  }
  placement.edits.push_back({created, {"0"}, patch});
  placement.edits.push_back(
      {file, {"0", "patches", "-"}, {{"path", BaseName(created)}, {"target", target}}});
}

}  // namespace vpa::gitops
