#include "gitops/release_guess.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/read_file.h"
#include "gitops/release.h"

namespace vpa::gitops {
namespace {

// More releases than this could not share one file of values anyway.
constexpr size_t kMaxReleases = 16;
constexpr std::string_view kProbe = "snugprobe";

// The names of releases that would give each change its workload; "" if any would.
using Guesses = std::map<const plan::Change*, std::set<std::string>>;

// `object` was rendered for a release called `probe`, and any guess must contain `needle`.
// With `drifted`, a telling name is enough, so that values that differ can be reported.
void Guess(const Object& object, const std::string& probe, std::string_view needle, bool drifted,
           std::span<const plan::Change> changes, Guesses& guesses) {
  const std::string_view name = object.name(), kind = object.kind();
  const size_t at = name.find(probe);
  const std::string_view prefix = name.substr(0, at),
                         suffix = at == std::string::npos ? "" : name.substr(at + probe.size());
  for (const plan::Change& change : changes) {
    if (change.kind != kind || !change.name.starts_with(prefix) || !change.name.ends_with(suffix))
      continue;
    if (at == std::string::npos ? change.name != name
                                : change.name.size() <= prefix.size() + suffix.size())
      continue;
    const std::string release =
        change.name.substr(prefix.size(), change.name.size() - prefix.size() - suffix.size());
    if (!absl::StrContains(release, needle)) continue;
    plan::Change renamed = change;
    for (plan::ContainerChange& own : renamed.containers) {
      for (const Node::Entry& item :
           PodSpec(object, change)[own.init ? "initContainers" : "containers"].entries) {
        const std::string& rendered = (*item.value)["name"].text;
        if (absl::StrReplaceAll(rendered, {{probe, release}}) == own.name) own.name = rendered;
      }
    }
    const absl::Status fit = FieldsToChange(object, renamed).status();
    if (fit.ok() || (drifted && !absl::IsNotFound(fit) && (name != probe || !needle.empty())))
      guesses[&change].insert(release);
  }
}

}  // namespace

std::vector<std::unique_ptr<Source>> GuessReleases(Workspace& workspace,
                                                   const std::shared_ptr<Chart>& chart,
                                                   const std::string& file,
                                                   std::span<const plan::Change> changes) {
  const std::string defaults = Resolve(chart->folder(), "values.yaml");
  ReleaseSpec spec = {.layers = {{defaults.empty() ? chart->folder() + "/values.yaml" : defaults}}};
  if (!file.empty()) spec.layers.push_back({file});
  const std::string path = spec.layers.back().file;

  // The usual helper leaves the chart's name out if the release's has it, or has the name that
  // overrides it.
  Guesses guesses;
  std::set<std::string> needles = {"", chart->name()};
  for (const Layer& layer : spec.layers) {
    if (const absl::StatusOr<Tree> values = workspace.Read(layer.file); values.ok())
      needles.insert((**values)["0"]["nameOverride"].text);
  }
  for (const std::string& needle : needles) {
    spec.name = absl::StrCat(kProbe, needle);
    const absl::StatusOr<Tree> rendering = Release(workspace, chart, spec).Render();
    if (!rendering.ok()) {
      if (needle.empty()) workspace.Skip(file.empty() ? chart->folder() : file, rendering.status());
      break;
    }
    bool named = false;
    for (const Object& object : ObjectsIn(**rendering)) {
      Guess(object, spec.name, needle, file.empty(), changes, guesses);
      named |= absl::StrContains(object.name(), kProbe);
    }
    if (!named) break;
  }

  // Each change takes the name that explains the most changes, and of those the shortest.
  std::map<std::string, int> votes;
  for (const auto& [change, names] : guesses) {
    for (const std::string& name : names) votes[name] += name.empty() ? 0 : 1;
  }
  const auto rank = [&](const std::string& name) {
    return std::pair(-votes.at(name), name.size());
  };
  std::map<std::string, std::set<const plan::Change*>> releases;
  for (const auto& [change, names] : guesses)
    releases[std::ranges::min(names, {}, rank)].insert(change);
  if (releases.size() > 1 && releases.contains("")) {
    auto any = releases.extract("");
    releases.begin()->second.merge(any.mapped());
  }

  std::vector<std::unique_ptr<Source>> sources;
  if (releases.size() > kMaxReleases) {
    workspace.Skip(path, absl::FailedPreconditionError(
                             "too many workloads could be releases with these values"));
    return sources;
  }
  const std::string text = file.empty() ? "" : ReadFile(file, kMaxFileBytes).value_or("");
  for (auto& [name, own] : releases) {
    spec.name = name.empty() ? kProbe : name;
    Source& source = *sources.emplace_back(std::make_unique<Release>(workspace, chart, spec));
    source.path = path;
    source.label = absl::StrCat(workspace.Show(path), name.empty() ? "" : " as release ", name);
    source.guessed_for = std::move(own);
    source.last_resort = !file.empty() && !absl::StrContainsIgnoreCase(text, "cpu") &&
                         !absl::StrContainsIgnoreCase(text, "memory");
  }
  return sources;
}

}  // namespace vpa::gitops
