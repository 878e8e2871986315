#include "gitops/discovery.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/read_file.h"
#include "gitops/kustomize.h"
#include "gitops/release_guess.h"

namespace vpa::gitops {
namespace {

// With more charts than this, values outside a chart must have its name in their path.
constexpr size_t kFewCharts = 4;

class Finder {
 public:
  Finder(Workspace& workspace, std::span<const plan::Change> changes)
      : workspace_(workspace), changes_(changes) {
    for (const plan::Change& change : changes) wanted_.emplace(change.kind, change.name);
  }

  Discovery Find() {
    for (const std::string& file : workspace_.files()) {
      if (BaseName(file) == "Chart.yaml")
        charts_[Parent(file)] = std::make_shared<Chart>(workspace_, Parent(file));
    }
    for (const std::string& file : workspace_.files()) Classify(file);
    std::set<std::string> deployed;
    for (const auto& [folder, ignored] : deployments_.folders) deployed.insert(folder);
    Kustomizations kustomizations = FindKustomizations(workspace_, deployed);
    for (const std::string& file : manifests_) {
      if (kustomizations.read.contains(file)) continue;
      Source& manifest =
          *kustomizations.sources.emplace_back(std::make_unique<Manifest>(workspace_));
      manifest.path = file;
      manifest.label = workspace_.Show(file);
      manifest.inputs = {file};
    }
    for (std::unique_ptr<Source>& source : kustomizations.sources) {
      source->namespaces = deployments_.NamespacesOf(source->path);
      Add(std::move(source));
    }
    FollowPatches();
    AddDeclaredReleases(kustomizations);
    AddGuessedReleases();
    return std::move(found_);
  }

 private:
  // The innermost chart that `path` is in, or "".
  std::string ChartAround(const std::string& path) const {
    for (std::string folder = Parent(path); folder.size() > 1; folder = Parent(folder)) {
      if (charts_.contains(folder)) return folder;
    }
    return "";
  }

  void Classify(const std::string& file) {
    const std::string chart = ChartAround(file);
    if (!chart.empty()) {
      const std::string_view inner = std::string_view(file).substr(chart.size() + 1);
      const auto starts = [&](std::string_view start) { return inner.starts_with(start); };
      if (std::ranges::any_of(std::array{"templates/", "crds/", "ci/", "tests/", "Chart.yaml",
                                         "values.yaml", "values.schema."},
                              starts))
        return;
    }
    const bool ours = workspace_.Writable(file);
    const bool values = ours && !file.ends_with(".json") &&
                        (Parent(file) == chart ||
                         absl::StrContains(file.substr(workspace_.root().size()), "values"));
    const absl::StatusOr<std::string> text = ReadFile(file, kMaxFileBytes);
    if (!text.ok()) return workspace_.Skip(file, text.status());
    const auto has = [&](std::string_view word) { return absl::StrContains(*text, word); };
    const bool relevant = has("argoproj.io/") || has("fluxcd.io/") ||
                          (ours && (absl::StrContainsIgnoreCase(*text, "containers") ||
                                    absl::StrContains(*text, '\0')));
    if (!relevant &&
        (!ours || file.ends_with(".json") || (!values && !has("cpu") && !has("memory"))))
      return;
    const absl::StatusOr<Tree> documents = workspace_.Read(file);
    if (!documents.ok()) return workspace_.Skip(file, documents.status());
    const std::vector<Object> objects = ObjectsIn(**documents);
    const size_t releases = deployments_.releases.size() + deployments_.parts.size();
    bool wanted = false;
    for (const Object& object : objects) {
      deployments_.Add(workspace_, file, object);
      wanted |= ours && wanted_.contains({object.kind(), object.name()});
    }
    const Node& first = (**documents)["0"];
    if (wanted) {
      manifests_.push_back(file);
    } else if (ours && first.kind == Node::kMap && first.Find("apiVersion") == nullptr) {
      values_.push_back(file);
    } else if (releases == deployments_.releases.size() + deployments_.parts.size()) {
      workspace_.Forget(file);
    }
  }

  void Add(std::unique_ptr<Source> source) {
    absl::StatusOr<Tree> rendering = source->Render();
    if (!rendering.ok()) return workspace_.Skip(source->path, rendering.status());
    source->original = *std::move(rendering);
    found_.sources.push_back(std::move(source));
  }

  // Puts the HelmReleases that overlays render in place of those that they start from. Each patch
  // is one more layer of values.
  void FollowPatches() {
    Deployments rendered;
    std::set<std::string> replaced;
    for (const std::unique_ptr<Source>& source : found_.sources) {
      if (!IsFolder(source->path)) continue;
      std::map<std::string, std::vector<Deployments::Part>> parts;
      for (const std::string& file : source->inputs) {
        for (auto [it, end] = deployments_.parts.equal_range(file); it != end; ++it) {
          std::vector<Deployments::Part>& own = parts[it->second.name];
          own.insert(it->second.patch ? own.end() : own.begin(), it->second);
          replaced.insert(file);
        }
      }
      for (const Object& object : ObjectsIn(*source->original)) {
        if (object.kind() == "HelmRelease")
          rendered.AddRendered(workspace_, source->path, object, parts[object.name()]);
      }
    }
    std::erase_if(deployments_.releases, [&](const Deployments::Helm& own) {
      return own.flux && replaced.contains(own.file);
    });
    std::ranges::move(rendered.releases, std::back_inserter(deployments_.releases));
  }

  void AddDeclaredReleases(const Kustomizations& kustomizations) {
    for (const Deployments::Helm& release : deployments_.releases) {
      for (const Layer& layer : release.spec.layers)
        users_[layer.file] += layer.path.size() == 1 ? 1 : 0;
    }
    for (Deployments::Helm& release : deployments_.releases) {
      if (!charts_.contains(release.chart)) {
        found_.remote.push_back(release);
        continue;
      }
      declared_.insert(release.chart);
      bool ours = false;
      for (Layer& layer : release.spec.layers) {
        if (layer.path.size() > 1) {
          layer.shared |= kustomizations.read.contains(layer.file) &&
                          !kustomizations.editable.contains(layer.file);
        } else {  // a release in a shared base is deployed several times
          layer.shared |= users_[layer.file] > 1 || kustomizations.shared.contains(release.file);
        }
        ours |= workspace_.Writable(layer.file);
      }
      if (!ours) continue;
      auto source = std::make_unique<Release>(workspace_, charts_[release.chart], release.spec);
      source->path = release.file;
      source->label = absl::StrCat("release ", release.spec.ns, release.spec.ns.empty() ? "" : "/",
                                   release.spec.name, " in ", workspace_.Show(release.file));
      Add(std::move(source));
    }
  }

  // Whether `file` looks like values for `chart`.
  bool IsFor(const std::string& file, const std::string& chart) {
    const std::string around = ChartAround(file);
    if (!around.empty()
            ? around != chart
            : charts_.size() > kFewCharts &&
                  !absl::StrContains(file.substr(workspace_.root().size()), BaseName(chart))) {
      return false;
    }
    const absl::StatusOr<Tree> own = workspace_.Read(file),
                               defaults = workspace_.Read(chart + "/values.yaml");
    if (!own.ok() || !defaults.ok()) return false;
    const std::vector<Node::Entry>& keys = (**own)["0"].entries;
    const auto known = std::ranges::count_if(
        keys, [&](const Node::Entry& key) { return (**defaults)["0"].Find(key.key) != nullptr; });
    return (around == chart && absl::StrContains(file.substr(chart.size()), "values")) ||
           (known > 0 && 2 * known >= std::ssize(keys));
  }

  void AddGuessedReleases() {
    for (const auto& [folder, chart] : charts_) {
      const std::string outer = ChartAround(folder);
      const absl::StatusOr<Tree> about = workspace_.Read(folder + "/Chart.yaml");
      if ((!outer.empty() && Parent(folder) == outer + "/charts") ||
          (about.ok() && (**about)["0"]["type"].text == "library"))
        continue;
      std::vector<std::string> files;
      if (!declared_.contains(folder) && workspace_.Writable(folder)) files.emplace_back();
      for (const std::string& file : values_) {
        if (!users_.contains(file) && IsFor(file, folder)) files.push_back(file);
      }
      for (const std::string& file : files) {
        for (std::unique_ptr<Source>& source : GuessReleases(workspace_, chart, file, changes_))
          Add(std::move(source));
      }
    }
  }

  Workspace& workspace_;
  std::span<const plan::Change> changes_;
  std::set<std::pair<std::string, std::string>> wanted_;  // kinds and names
  std::map<std::string, std::shared_ptr<Chart>> charts_;  // by folder
  std::vector<std::string> manifests_, values_;
  Deployments deployments_;
  std::set<std::string> declared_;    // charts that some release uses
  std::map<std::string, int> users_;  // how many releases use each file of values
  Discovery found_;
};

}  // namespace

Discovery Discover(Workspace& workspace, std::span<const plan::Change> changes) {
  return Finder(workspace, changes).Find();
}

}  // namespace vpa::gitops
