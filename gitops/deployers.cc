#include "gitops/deployers.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace vpa::gitops {
namespace {

// `path` is from the top of a repository, which in an export with no .git may be any folder above
// `file`. Empty if it is not in the checkout.
std::string FromTop(const Workspace& workspace, const std::string& file, const std::string& path) {
  std::string found = Resolve(workspace.root(), "./" + path);
  for (std::string top = Parent(file); found.empty() && top.size() > workspace.root().size();
       top = Parent(top)) {
    found = Resolve(top, "./" + path);
  }
  return IsUnder(found, workspace.root()) ? found : "";
}

Deployments::Helm NewRelease(const std::string& file, const std::string& folder, std::string name,
                             std::string ns) {
  const bool local = !folder.empty() && !Resolve(folder, "Chart.yaml").empty();
  const std::string values = local ? Resolve(folder, "values.yaml") : "";
  return {file,
          local ? folder : "",
          {std::move(name), std::move(ns), {{values.empty() ? folder + "/values.yaml" : values}}}};
}

void AddValuesFile(Deployments::Helm& release, const std::string& found, bool optional) {
  if (found.empty() && !optional) release.chart.clear();
  if (!found.empty() && found != release.spec.layers[0].file)
    release.spec.layers.push_back({found});
}

void AddArgoSource(const Workspace& workspace, const std::string& file, const Object& application,
                   const Path& at, Deployments& all) {
  const Node& source = application.node->At(at);
  const Node& helm = source["helm"];
  const std::string& ns = (*application.node)["spec"]["destination"]["namespace"].text;
  const std::string folder =
      source["path"].text.empty() ? "" : FromTop(workspace, file, source["path"].text);
  const std::string& name = helm["releaseName"].text;
  Deployments::Helm release =
      NewRelease(file, folder, name.empty() ? application.name() : name, ns);
  if (release.chart.empty() && !folder.empty()) {
    if (!ns.empty()) all.folders[folder].namespaces.insert(ns);
    all.folders[folder].recursive |= source["directory"]["recurse"].text == "true";
    return;
  }
  if (source["path"].text.empty() && source["chart"].text.empty()) return;
  for (const Node::Entry& item : helm["valueFiles"].entries) {
    const std::string& path = item.value->text;  // "$ref/..." and "/..." are from the top
    const bool from_top = path.starts_with('$') || path.starts_with('/');
    AddValuesFile(release,
                  from_top         ? FromTop(workspace, file, path.substr(path.find('/') + 1))
                  : folder.empty() ? ""
                                   : Resolve(folder, path),
                  helm["ignoreMissingValueFiles"].text == "true");
  }
  const bool text = helm["valuesObject"].kind == Node::kNull && !helm["values"].text.empty();
  release.spec.layers.push_back(
      {file, Join(Join(application.path, at), {"helm", text ? "values" : "valuesObject"})});
  for (const Node::Entry& item : helm["parameters"].entries) {
    const Node& parameter = *item.value;
    release.spec.flags.push_back(absl::StrCat(
        parameter["forceString"].text == "true" ? "--set-string=" : "--set=",
        parameter["name"].text, "=", absl::StrReplaceAll(parameter["value"].text, {{",", "\\,"}})));
  }
  all.releases.push_back(std::move(release));
}

void AddHelmRelease(const Workspace& workspace, const std::string& file, const Object& object,
                    Deployments& all) {
  const Node& spec = (*object.node)["spec"];
  const Node& chart = spec["chart"]["spec"];
  const bool patch = chart["sourceRef"].kind == Node::kNull && spec["chartRef"].kind == Node::kNull;
  all.parts.emplace(
      file, Deployments::Part{object.name(), patch, {file, Join(object.path, {"spec", "values"})}});
  if (patch) return;
  const std::string& target = spec["targetNamespace"].text;
  std::string name = spec["releaseName"].text;
  if (name.empty())
    name = target.empty() ? object.name() : absl::StrCat(target, "-", object.name());
  const bool in_git = chart["sourceRef"]["kind"].text == "GitRepository";
  Deployments::Helm release =
      NewRelease(file, in_git ? FromTop(workspace, file, chart["chart"].text) : "", name,
                 target.empty() ? std::string(object.ns()) : target);
  for (const Node::Entry& item : chart["valuesFiles"].entries) {
    AddValuesFile(release, FromTop(workspace, file, item.value->text),
                  chart["ignoreMissingValuesFiles"].text == "true");
  }
  release.flux = true;
  // Values in the cluster could override any but spec.values.
  for (Layer& layer : release.spec.layers) layer.shared = !spec["valuesFrom"].entries.empty();
  release.spec.layers.push_back({file, Join(object.path, {"spec", "values"})});
  all.releases.push_back(std::move(release));
}

}  // namespace

void Deployments::Add(const Workspace& workspace, const std::string& file, const Object& object) {
  const std::string& version = (*object.node)["apiVersion"].text;
  const Node& spec = (*object.node)["spec"];
  if (object.kind() == "Application" && version.starts_with("argoproj.io/")) {
    if (spec["sources"].entries.empty())
      AddArgoSource(workspace, file, object, {"spec", "source"}, *this);
    for (const Node::Entry& item : spec["sources"].entries)
      AddArgoSource(workspace, file, object, {"spec", "sources", item.key}, *this);
  } else if (object.kind() == "HelmRelease" && absl::StrContains(version, "fluxcd.io/")) {
    AddHelmRelease(workspace, file, object, *this);
  } else if (object.kind() == "Kustomization" && absl::StrContains(version, "fluxcd.io/")) {
    Folder& folder = folders[FromTop(workspace, file, spec["path"].text)];
    if (!spec["targetNamespace"].text.empty())
      folder.namespaces.insert(spec["targetNamespace"].text);
    folder.recursive = true;
  }
}

void Deployments::AddRendered(Workspace& workspace, const std::string& folder, const Object& object,
                              std::span<const Part> own) {
  const size_t count = releases.size();
  Add(workspace, own.empty() ? folder : own[0].values.file, object);
  if (releases.size() == count) return;
  Helm& release = releases.back();
  release.spec.layers.pop_back();
  Json merged = Json::object(), rendered = Json::object();
  const auto lay = [](Json& values, const Node& node) {
    Json layer = Json::object();
    if (node.kind == Node::kMap) MergeValues(layer, node);
    values.merge_patch(layer);
  };
  for (const Part& part : own) {
    release.spec.layers.push_back(part.values);
    if (const absl::StatusOr<Tree> documents = workspace.Read(part.values.file); documents.ok())
      lay(merged, (*documents)->At(part.values.path));
  }
  lay(rendered, (*object.node)["spec"]["values"]);
  // Anything else that changes the values, such as an inline patch, is not followed.
  const absl::StatusOr<Tree> ours = ParseYaml(ValuesToText(merged)),
                             theirs = ParseYaml(ValuesToText(rendered));
  if (own.empty() || !ours.ok() || !theirs.ok() || !Differences(**ours, **theirs).empty())
    release.chart.clear();
}

std::set<std::string> Deployments::NamespacesOf(const std::string& path) const {
  const std::string own = IsFolder(path) ? path : Parent(path);
  for (std::string folder = own; folder.size() > 1; folder = Parent(folder)) {
    const auto found = folders.find(folder);
    if (found != folders.end() && (folder == own || found->second.recursive))
      return found->second.namespaces;
  }
  return {};
}

}  // namespace vpa::gitops
