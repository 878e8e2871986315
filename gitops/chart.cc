#include "gitops/chart.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/read_file.h"
#include "base/status.h"

// NOLINTBEGIN(misc-no-recursion): kMaxDepth and kMaxSubchartDepth bound it.
namespace vpa::gitops {
namespace {

constexpr int kMaxSubchartDepth = 8;

std::set<std::string> Children(const std::string& folder) {
  std::set<std::string> children;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error))
    children.insert(it->path());
  return children;
}

// The first document of a file, or null.
Tree Document(Workspace& workspace, const std::string& file) {
  const absl::StatusOr<Tree> documents = workspace.Read(file);
  return documents.ok() && !(*documents)->entries.empty() ? (*documents)->entries[0].value
                                                          : std::make_shared<Node>();
}

bool HasRemoteReference(const Node& schema) {
  bool remote = false;
  Walk(schema, [&](const Path& path, const Node& node) {
    if (path.empty() || node.kind != Node::kScalar) return true;
    remote |= (path.back() == "$ref" && !node.text.starts_with('#')) ||
              (path.back() == "$schema" && !absl::StrContains(node.text, "//json-schema.org/"));
    return false;
  });
  return remote;
}

}  // namespace

void MergeValues(Json& values, const Node& layer) {
  if (layer.kind == Node::kMap) {
    if (!values.is_object()) values = Json::object();
    for (const Node::Entry* member : layer.Members())
      MergeValues(values[member->key], *member->value);
  } else if (layer.kind == Node::kList) {
    values = Json::array();
    for (const Node::Entry& item : layer.entries) MergeValues(values.emplace_back(), *item.value);
  } else if (layer.kind == Node::kScalar) {
    // Any other plain scalar is a string.
    const auto simple = [](char c) {
      return absl::ascii_isalnum(c) || absl::StrContains("._+-", c);
    };
    values = layer.plain && layer.text != "-" && std::ranges::all_of(layer.text, simple)
                 ? layer.text
                 : ToText(layer.text);
  } else {
    values = nullptr;
  }
}

const Json& ValueAt(const Json& values, std::span<const std::string> path) {
  static const Json kNull;
  const Json* at = &values;
  for (const std::string& key : path) {
    if (size_t index = 0; at->is_array() && absl::SimpleAtoi(key, &index) && index < at->size()) {
      at = &(*at)[index];
    } else {
      at = at->contains(key) ? &(*at)[key] : &kNull;
    }
  }
  return *at;
}

std::string ValuesToText(const Json& values) {
  if (!values.is_structured()) return values.is_string() ? values.get<std::string>() : "null";
  std::string text;
  for (const auto& item : values.items()) {
    absl::StrAppend(&text, text.empty() ? "" : ", ",
                    values.is_array() ? "" : ToText(item.key()) + ": ", ValuesToText(item.value()));
  }
  return absl::StrCat(values.is_array() ? "[" : "{", text, values.is_array() ? "]" : "}");
}

std::string Chart::name() const {
  return (*Document(workspace_, folder_ + "/Chart.yaml"))["name"].text;
}

// Copies the chart, with what `helm dependency build` would take from the checkout.
absl::Status Chart::Prepare(const std::string& folder, int depth) {
  if (depth > kMaxSubchartDepth)
    return absl::InvalidArgumentError("its subcharts are nested too deeply");
  RETURN_IF_ERROR(workspace_.Copy(folder));
  const std::string schema = folder + "/values.schema.json";
  if (std::error_code ignored; HasRemoteReference(*Document(workspace_, schema)))
    std::filesystem::remove(workspace_.InCopy(schema), ignored);
  const std::set<std::string> vendored = Children(folder + "/charts");
  for (const std::string& subchart : vendored) {
    may_fetch_schemas_ |= subchart.ends_with(".tgz");
    if (IsFolder(subchart)) RETURN_IF_ERROR(Prepare(Resolve("/", subchart), depth + 1));
  }
  const Tree chart = Document(workspace_, folder + "/Chart.yaml");
  for (const Node::Entry& item : (*chart)["dependencies"].entries) {
    const std::string& repository = (*item.value)["repository"].text;
    const std::string link = absl::StrCat(folder, "/charts/", BaseName((*item.value)["name"].text));
    const std::string local =
        repository.starts_with("file://") ? Resolve(folder, repository.substr(7)) : "";
    const auto has = [&](const std::string& own) {
      return own == link || (own.starts_with(link + "-") && own.ends_with(".tgz"));
    };
    if (local.empty() || Resolve(local, "Chart.yaml").empty() || std::ranges::any_of(vendored, has))
      continue;
    RETURN_IF_ERROR(Prepare(local, depth + 1));
    workspace_.Link(link, local);
  }
  return absl::OkStatus();
}

absl::StatusOr<Tree> Chart::Render(const std::string& release, std::vector<std::string> args,
                                   bool probe) {
  if (!prepared_) prepared_ = Prepare(folder_, 0);
  RETURN_IF_ERROR(*prepared_);
  if (release.starts_with('-')) return absl::InvalidArgumentError("its release name is not valid");
  args.insert(args.begin(), {"template", release, workspace_.InCopy(folder_)});
  if (probe || may_fetch_schemas_) args.emplace_back("--skip-schema-validation");
  absl::StatusOr<std::string> output = workspace_.Run("helm", args);
  if (absl::StrContains(output.status().message(), "unknown flag: --skip-schema") &&
      !may_fetch_schemas_) {
    args.pop_back();
    output = workspace_.Run("helm", args);
  }
  RETURN_IF_ERROR(output.status());
  return ParseYaml(*output);
}

const Json& Chart::SubchartValues() {
  if (!subchart_values_) subchart_values_ = SubchartValues(workspace_.InCopy(folder_), 0);
  return *subchart_values_;
}

Json Chart::SubchartValues(const std::string& folder, int depth) {
  Json all = Json::object();
  if (depth > kMaxSubchartDepth) return all;
  const Tree parent = Document(workspace_, folder + "/Chart.yaml");
  for (const std::string& subchart : Children(folder + "/charts")) {
    const auto read = [&](const std::string& what, const std::string& file) {
      if (IsFolder(subchart)) return Document(workspace_, subchart + file);
      const absl::StatusOr<Tree> documents =
          ParseYaml(workspace_.Run("helm", {"show", what, subchart}).value_or(""));
      return documents.ok() && !(*documents)->entries.empty() ? (*documents)->entries[0].value
                                                              : std::make_shared<Node>();
    };
    const std::string name = (*read("chart", "/Chart.yaml"))["name"].text;
    if (name.empty()) continue;
    Json values = SubchartValues(subchart, depth + 1);
    if (const Tree own = read("values", "/values.yaml"); own->kind == Node::kMap)
      MergeValues(values, *own);
    bool listed = false;
    for (const Node::Entry& item : (*parent)["dependencies"].entries) {
      if ((*item.value)["name"].text != name) continue;
      const std::string& alias = (*item.value)["alias"].text;
      all[alias.empty() ? name : alias] = values;
      listed = true;
    }
    if (!listed) all[name] = values;
  }
  return all;
}

std::vector<Path> Chart::ResourcesInTemplates() const {
  std::set<Path> paths;
  const std::vector<std::string>& files = workspace_.files();
  const std::string templates = folder_ + "/templates/";
  std::set<std::string> sources = Children(templates);  // with the helpers, which are not YAML
  for (auto file = std::ranges::lower_bound(files, templates);
       file != files.end() && file->starts_with(templates); ++file)
    sources.insert(*file);
  for (const std::string& file : sources) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) continue;
    const std::string text = ReadFile(file, kMaxFileBytes).value_or("");
    const std::vector<std::string_view> pieces = absl::StrSplit(text, ".Values.");
    for (const std::string_view piece : std::span(pieces).subspan(1)) {
      const auto end = std::ranges::find_if(
          piece, [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '.'; });
      const std::string_view name(piece.begin(), end);
      if (absl::EndsWithIgnoreCase(name, "resources"))
        paths.insert(Path(absl::StrSplit(name, '.')));
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace vpa::gitops
// NOLINTEND(misc-no-recursion)
