#include "gitops/kustomize.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "gitops/overlay.h"

namespace vpa::gitops {
namespace {

bool IsAnyOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// What one kustomization names.
struct Folder {
  std::string file;
  std::set<std::string> files, bases;  // with links resolved
  std::set<std::string> named;         // both, without
  absl::Status obstacle;
};

// Adds what `documents`, a kustomization or the configuration of a plugin, refers to.
// NOLINTNEXTLINE(misc-no-recursion): a plugin's configuration names no further plugins.
void AddReferences(Workspace& workspace, const Node& documents, bool plugin, Folder& folder) {
  const std::string here = Parent(folder.file);
  Walk(documents, [&](const Path& path, const Node& node) {
    if (node.kind != Node::kScalar || node.text.empty() || path.size() < 2) return true;
    const std::string& key = path[path.size() - (absl::ascii_isdigit(path.back()[0]) ? 2 : 1)];
    const bool configures =
        !plugin && path.size() == 3 && IsAnyOf(key, {"generators", "transformers", "validators"});
    if (!configures && !IsAnyOf(key, {"path", "paths", "files", "envs", "env", "targetFilePath"}) &&
        (path.size() != 3 ||
         !IsAnyOf(key, {"resources", "bases", "components", "crds", "configurations", "patches",
                        "patchesStrategicMerge"}))) {
      return false;
    }
    if (absl::StrContains(node.text, '\n') || node.text.starts_with('{')) {  // inline
      if (const absl::StatusOr<Tree> inner = ParseYaml(node.text); configures && inner.ok())
        AddReferences(workspace, **inner, true, folder);
      return false;
    }
    const std::string name = key == "files" ? node.text.substr(node.text.find('=') + 1) : node.text;
    const std::string real = absl::StrContains(node.text, "://") ? "" : Resolve(here, name);
    if (real.empty()) {
      // In a plugin, "path" may also be that of a field.
      if (!plugin || absl::StrContains(node.text, "://")) {
        // A URL may hold a password.
        const std::string_view shown = std::string_view(node.text).substr(node.text.rfind('@') + 1);
        folder.obstacle.Update(absl::FailedPreconditionError(
            absl::StrCat(Quoted(shown.substr(0, shown.find('?')), 100),
                         " is not in the checkout, and nothing is fetched")));
      }
      return false;
    }
    std::string named = (std::filesystem::path(here) / name).lexically_normal();
    if (named.size() > 1 && named.ends_with('/')) named.pop_back();
    folder.named.insert(Resolve("/", named) == real ? named : real);
    (IsFolder(real) ? folder.bases : folder.files).insert(real);
    if (configures && IsFolder(real)) {
      folder.obstacle.Update(
          absl::FailedPreconditionError("a folder of plugins could fetch from the network"));
    } else if (configures) {
      if (const absl::StatusOr<Tree> inner = workspace.Read(real); inner.ok())
        AddReferences(workspace, **inner, true, folder);
    }
    return false;
  });
}

constexpr std::string_view kNames[] = {"kustomization.yaml", "kustomization.yml", "Kustomization"};

class Graph {
 public:
  explicit Graph(Workspace& workspace) : workspace_(workspace) {}

  const Folder& At(const std::string& path) {
    const auto [known, fresh] = folders_.try_emplace(path);
    Folder& folder = known->second;
    if (!fresh) return folder;
    for (const std::string_view name : kNames) {
      const std::string real = Resolve(path, std::string(name));
      if (real.empty()) continue;
      folder.file = absl::StrCat(path, "/", name);
      folder.named.insert(folder.file);
      folder.files.insert(real);
      const absl::StatusOr<Tree> documents = workspace_.Read(real);
      folder.obstacle = WithContext(workspace_.Show(folder.file), documents.status());
      if (documents.ok()) AddReferences(workspace_, **documents, false, folder);
      break;
    }
    return folder;
  }

  // `top` and all that it builds on.
  std::vector<std::string> Closure(const std::string& top) {
    std::vector<std::string> all = {top};
    std::set<std::string> seen = {top};
    for (size_t i = 0; i < all.size(); ++i) {
      for (const std::string& base : At(all[i]).bases) {
        if (seen.insert(base).second) all.push_back(base);
      }
    }
    return all;
  }

 private:
  Workspace& workspace_;
  std::map<std::string, Folder> folders_;
};

// A kustomization may gather overlays, or its own subfolders. Anything else that it uses is a base.
bool IsBase(Graph& graph, const std::string& path, const std::string& user) {
  const bool inside = IsUnder(path, user);
  return absl::StrContains(path.substr(inside ? user.size() : path.rfind('/')), "/base") ||
         (!inside && graph.At(path).bases.empty());
}

// The kustomizations to render. One that only gathers others gives way to those, so that a patch
// goes beside its workload. Adds to `read` what the rest read.
std::set<std::string> FindTops(Workspace& workspace, Graph& graph,
                               const std::set<std::string>& deployed, std::set<std::string>& read) {
  std::set<std::string> all, tops;
  std::map<std::string, int> users;
  for (const std::string& file : workspace.files()) {
    if (std::ranges::find(kNames, BaseName(file)) == std::end(kNames) ||
        !all.insert(Parent(file)).second)
      continue;
    for (const std::string& base : graph.At(Parent(file)).bases) ++users[base];
  }
  std::vector<std::string> queue;
  std::ranges::copy_if(all, std::back_inserter(queue), [&](const std::string& path) {
    return !users.contains(path) || deployed.contains(path);
  });
  for (std::set<std::string> seen; !queue.empty();) {
    const std::string path = std::move(queue.back());
    queue.pop_back();
    const Folder& folder = graph.At(path);
    const Tree own = workspace.Read(folder.file).value_or(std::make_shared<Node>());
    if (!seen.insert(path).second || (*own)["0"]["kind"].text == "Component") continue;
    const auto inert = [](const Node::Entry& entry) {
      return IsAnyOf(entry.key, {"apiVersion", "kind", "resources"});
    };
    const auto gathered = [&](const std::string& base) {
      return all.contains(base) && users[base] == 1 && !IsBase(graph, base, path);
    };
    const auto inside = [&](const std::string& file) { return IsUnder(file, path); };
    if (!folder.bases.empty() && std::ranges::all_of((*own)["0"].entries, inert) &&
        std::ranges::all_of(folder.bases, gathered) && std::ranges::all_of(folder.files, inside)) {
      queue.insert(queue.end(), folder.bases.begin(), folder.bases.end());
      all.erase(path);
    } else {
      tops.insert(path);
    }
  }
  for (const std::string& path : all) {
    read.insert(graph.At(path).files.begin(), graph.At(path).files.end());
    if (!tops.contains(path) && workspace.Show(path) == ".") {
      workspace.Skip(path, absl::FailedPreconditionError(
                               "it is a base of another kustomization; name that one"));
    }
  }
  return tops;
}

}  // namespace

Kustomizations FindKustomizations(Workspace& workspace, const std::set<std::string>& deployed) {
  Kustomizations found;
  Graph graph(workspace);
  std::vector<std::unique_ptr<Overlay>> overlays;
  std::set<std::string> used;
  for (const std::string& top : FindTops(workspace, graph, deployed, found.read)) {
    Overlay& overlay = *overlays.emplace_back(std::make_unique<Overlay>(workspace));
    overlay.path = top;
    overlay.file = graph.At(top).file;
    overlay.label = workspace.Show(overlay.file);
    for (const std::string& path : graph.Closure(top)) {
      const Folder& folder = graph.At(path);
      overlay.obstacle.Update(folder.obstacle);
      overlay.copies.insert(folder.named.begin(), folder.named.end());
      overlay.inputs.insert(folder.files.begin(), folder.files.end());
      if (path == top || !IsBase(graph, path, top)) {
        overlay.editable.insert(folder.files.begin(), folder.files.end());
      }
    }
    for (const std::string& input : overlay.inputs) {
      if (!used.insert(input).second) found.shared.insert(input);
    }
  }
  for (std::unique_ptr<Overlay>& overlay : overlays) {
    std::erase_if(overlay->editable, [&](const std::string& file) {
      return found.shared.contains(file) || !workspace.Writable(file);
    });
    found.editable.insert(overlay->editable.begin(), overlay->editable.end());
    if (!overlay->editable.empty() || workspace.Writable(overlay->path))
      found.sources.push_back(std::move(overlay));
  }
  return found;
}

}  // namespace vpa::gitops
