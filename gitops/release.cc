#include "gitops/release.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "gitops/yaml_edit.h"

namespace vpa::gitops {
namespace {

// How often to render in search of one release's values.
constexpr int kMaxProbes = 40;

std::vector<Path> FourUnder(const Path& map) {
  std::vector<Path> slots;
  for (const std::string_view part : plan::kPartNames) {
    for (const std::string_view resource : model::kResourceNames)
      slots.push_back(Join(map, {part, resource}));
  }
  return slots;
}

// Where values might feed requests and limits.
struct Candidates {
  std::vector<std::vector<Path>> likely;
  // Where `resources` could be added, or is empty under some other name.
  std::vector<std::vector<Path>> possible;
};

Candidates FindCandidates(const Node& values, const std::vector<Path>& in_templates) {
  Candidates found;
  Walk(values, [&](const Path& path, const Node& node) {
    const std::string key = path.empty() ? "" : absl::AsciiStrToLower(path.back());
    const bool open = node.kind == Node::kMap || node.kind == Node::kNull;
    const auto sized = [](const Node& map) {
      return map.Find("cpu") != nullptr || map.Find("memory") != nullptr;
    };
    if (open && !path.empty() &&
        ((key.ends_with("resources") && node.entries.empty()) || sized(node["requests"]) ||
         sized(node["limits"]) ||
         (key.ends_with("resources") &&
          (node.Find("requests") != nullptr || node.Find("limits") != nullptr)))) {
      found.likely.push_back(FourUnder(path));
      return false;
    }
    if (node.kind <= Node::kScalar &&
        (node.text.empty() || kube::Quantity::Parse(node.text).ok()) && !path.empty()) {
      const std::string name =
          absl::AsciiStrToLower(absl::StrCat(path.size() > 1 ? path[path.size() - 2] : "", key));
      if (absl::StrContains(name, "cpu") || absl::StrContains(name, "mem"))
        found.likely.push_back({path});
    }
    if (node.kind == Node::kMap && node.Find("resources") == nullptr) {
      const auto has = [&](std::string_view own) { return node.Find(own) != nullptr; };
      const bool item = !key.empty() && absl::ascii_isdigit(key[0]) && has("name") && !has("value");
      if (path.empty() || item ||
          std::ranges::any_of(std::array{"image", "replicas", "replicaCount", "enabled", "port"},
                              has)) {
        found.possible.push_back(FourUnder(Join(path, {"resources"})));
      } else if (node.entries.empty() && path.size() <= 3) {
        found.possible.push_back(FourUnder(path));
      }
    }
    return true;
  });
  for (const Path& path : in_templates) {
    if (values.At(std::span(path).first(path.size() - 1)).Find(path.back()) == nullptr)
      found.likely.push_back(FourUnder(path));
  }
  return found;
}

void Mark(Json& values, const Path& slot, const std::string& marker) {
  Json* at = &values;
  for (const std::string& key : slot) {
    if (size_t index = 0; at->is_array() && absl::SimpleAtoi(key, &index) && index < at->size()) {
      at = &(*at)[index];
    } else if (at->is_object() || at->is_null()) {
      at = &(*at)[key];
    } else {
      return;
    }
  }
  *at = marker;
}

// NOLINTNEXTLINE(misc-no-recursion): kMaxDepth bounds it.
void Lay(Json& values, const Json& layer) {
  if (!values.is_object() || !layer.is_object()) {
    values = layer;
    return;
  }
  for (const auto& item : layer.items()) Lay(values[item.key()], item.value());
}

}  // namespace

Release::Release(Workspace& workspace, std::shared_ptr<Chart> chart, ReleaseSpec spec)
    : workspace_(workspace), chart_(std::move(chart)), spec_(std::move(spec)) {
  for (const Layer& layer : spec_.layers) inputs.insert(layer.file);
  if (!spec_.ns.empty()) namespaces = {spec_.ns};
}

absl::StatusOr<std::vector<Json>> Release::ReadLayers() {
  std::vector<Json> layers;
  for (const Layer& layer : spec_.layers) {
    absl::StatusOr<Tree> documents = workspace_.Read(layer.file);
    RETURN_IF_ERROR(WithContext(workspace_.Show(layer.file), documents.status()));
    const Node* node = &(*documents)->At(layer.path);
    if (node->kind == Node::kScalar) {
      ASSIGN_OR_RETURN(documents, ParseYaml(std::string(node->text)));
      node = &(**documents)["0"];
    }
    layers.emplace_back();
    if (node->kind == Node::kMap) MergeValues(layers.back(), *node);
  }
  return layers;
}

// `values` go over those of the files.
absl::StatusOr<Tree> Release::RenderWith(const std::string& values, bool probe) {
  std::vector<std::string> args = spec_.flags;
  args.push_back(absl::StrCat("--namespace=", spec_.ns.empty() ? kUnknownNamespace : spec_.ns));
  const auto pass = [&](std::string_view text) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string file,
                     workspace_.WriteTemporary(absl::StrCat("values-", args.size()), text));
    args.push_back("--values=" + file);
    return absl::OkStatus();
  };
  for (const Layer& layer : std::span(spec_.layers).subspan(1)) {
    if (layer.path.size() > 1) continue;
    RETURN_IF_ERROR(workspace_.Copy(layer.file));
    args.push_back("--values=" + workspace_.InCopy(layer.file));
  }
  if (!values.empty()) RETURN_IF_ERROR(pass(values));
  return chart_->Render(spec_.name, std::move(args), probe);
}

absl::StatusOr<Tree> Release::Render() {
  ASSIGN_OR_RETURN(const std::vector<Json> layers, ReadLayers());
  std::string all = ToText(Json(layers));
  if (last_ && all == last_values_) return last_;
  Json own;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (spec_.layers[i].path.size() == 1 || layers[i].is_null()) continue;
    if (spec_.layers[i - 1].path.size() == 1) {
      own = layers[i];
    } else {  // Kustomize's patch, in which null only removes a key
      own.merge_patch(layers[i]);
    }
  }
  ASSIGN_OR_RETURN(last_, RenderWith(own.is_null() ? "" : ValuesToText(own), /*probe=*/false));
  last_values_ = std::move(all);
  return last_;
}

// Renders with a marker in each slot, and sees which reach the fields.
// NOLINTNEXTLINE(misc-no-recursion): `renders` bounds it.
void Release::Trace(const Json& values, std::span<const Slots> groups,
                    std::span<const Field* const> fields, int& renders, Found& found) {
  const auto known = [&](const Field* field) { return found.own.contains(field); };
  if (groups.empty() || std::ranges::all_of(fields, known) || ++renders > kMaxProbes) return;
  Json marked = values;
  absl::flat_hash_map<std::string, const Path*> slots;
  for (const Slots& group : groups) {
    for (const Path& slot : group) {
      const std::string marker =
          Marker(slots.size(), absl::StrContainsIgnoreCase(slot.back(), "cpu"));
      slots[marker] = &slot;
      Mark(marked, slot, marker);
    }
  }
  const absl::StatusOr<Tree> rendering = RenderWith(ValuesToText(marked), /*probe=*/true);
  if (rendering.ok() &&
      (groups.size() == 1 || (*rendering)->entries.size() == original->entries.size())) {
    absl::flat_hash_map<std::string_view, int> uses;
    Walk(**rendering, [&](const Path& path, const Node& node) {
      if (path.size() > 3 && path.end()[-3] == "resources") ++uses[node.text];
      return true;
    });
    for (const Field* field : fields) {
      const auto slot = slots.find((*rendering)->At(field->path).text);
      if (slot != slots.end())
        (uses[slot->first] > 1 ? found.common : found.own).emplace(field, *slot->second);
    }
  } else if (groups.size() > 1) {  // some marker is where the chart cannot take one
    Trace(values, groups.first(groups.size() / 2), fields, renders, found);
    Trace(values, groups.subspan(groups.size() / 2), fields, renders, found);
  }
}

// Adds the edit that gives `slot` its value, in the layer that should have it.
absl::Status Release::Set(const std::vector<Json>& layers, const Json& values, const Path& slot,
                          Json value, std::vector<Edit>& edits) {
  // A list is replaced whole, so only the layer that has it will do.
  std::span<const std::string> owned = slot;
  for (size_t size = slot.size(); size-- > 0;) {
    if (ValueAt(values, owned.first(size)).is_array()) owned = owned.first(size);
  }
  const auto sets = [&](const Json& layer) {
    return ValueAt(layer, owned.first(owned.size() - 1)).contains(owned.back());
  };
  const auto ours = [&](size_t i) {
    return !spec_.layers[i].shared && workspace_.Writable(spec_.layers[i].file);
  };
  size_t setter = layers.size() - 1;
  while (setter > 0 && !sets(layers[setter])) --setter;

  // Best is the override that sets it; then the strongest that could, then the chart, then new
  // values.
  std::vector<size_t> order;
  if (setter > 0 || owned.size() < slot.size()) order.push_back(setter);
  if (owned.size() == slot.size()) {
    for (size_t i = layers.size() - 1; i > setter; --i) {
      if (spec_.layers[i].path.size() == 1 || !layers[i].is_null()) order.push_back(i);
    }
    order.insert(order.end(), {setter, layers.size() - 1});
  }
  const auto chosen = std::ranges::find_if(order, ours);
  if (chosen == order.end()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the value ", absl::StrJoin(slot, "."), " is in ",
        workspace_.Show(spec_.layers[setter].file), ", which is shared or outside the directory"));
  }
  const auto has = [&](const Json& layer) { return !ValueAt(layer, slot).is_null(); };
  if (value.is_discarded() && owned.size() == slot.size() &&
      (has(chart_->SubchartValues()) ||
       std::ranges::any_of(std::span(layers).first(*chosen), has))) {
    value = nullptr;  // which is how Helm removes a default
  }
  const Layer& layer = spec_.layers[*chosen];
  ASSIGN_OR_RETURN(const Tree documents, workspace_.Read(layer.file));
  const bool text = documents->At(layer.path).kind == Node::kScalar;
  edits.push_back(
      {layer.file, Join(text ? Join(layer.path, {"0"}) : layer.path, slot), std::move(value)});
  return absl::OkStatus();
}

void Release::Locate(std::span<Placement* const> placements) {
  const std::vector<Json> layers = ReadLayers().value_or(std::vector<Json>(spec_.layers.size()));
  Json values = chart_->SubchartValues();
  for (const Json& layer : layers) {
    if (!layer.is_null()) Lay(values, layer);
  }
  std::vector<const Field*> fields;
  for (const Placement* placement : placements) {
    for (const Field& field : placement->fields) fields.push_back(&field);
  }
  Found found;
  if (const absl::StatusOr<Tree> tree = ParseYaml(ValuesToText(values)); tree.ok()) {
    const Candidates candidates = FindCandidates((**tree)["0"], chart_->ResourcesInTemplates());
    int renders = 0;
    Trace(values, candidates.likely, fields, renders, found);
    Trace(values, candidates.possible, fields, renders, found);
    found.own.merge(found.common);
  }

  for (Placement* placement : placements) {
    std::set<Path> written;
    const auto set = [&](const Path& slot, const Json& value) {
      placement->status.Update(Set(layers, values, slot, value, placement->edits));
      written.insert(slot);
    };
    std::map<Path, Path> started;  // maps of values that were empty, and the resources they feed
    for (const Field& field : placement->fields) {
      const auto slot = found.own.find(&field);
      if (slot == found.own.end()) {
        placement->status.Update(absl::NotFoundError(
            absl::StrCat("no value of the chart sets ", plan::kPartNames[field.part], ".",
                         field.path.back(), " of ", field.container->name)));
        continue;
      }
      const Path& path = slot->second;
      set(path, field.Value());
      if (path.size() > 2 && std::equal(path.end() - 2, path.end(), field.path.end() - 2)) {
        const Path map(path.begin(), path.end() - 2);
        if (ValueAt(values, map).empty())
          started[map] = Path(field.path.begin(), field.path.end() - 2);
      }
    }
    // Whatever is rendered for an empty map is a preset, which any value there replaces whole.
    for (const auto& [map, resources] : started) {
      Walk(original->At(resources), [&](const Path& path, const Node& node) {
        if (node.kind == Node::kScalar && !written.contains(Join(map, path)))
          set(Join(map, path), node.text);
        return node.kind == Node::kMap;
      });
    }
  }
}

}  // namespace vpa::gitops
