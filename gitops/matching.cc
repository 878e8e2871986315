#include "gitops/matching.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace vpa::gitops {
namespace {

// How surely an object is in a change's namespace.
enum Rank : uint8_t { kLastResort, kUnknown, kInPath, kStated };

// Objects with no namespace that are compared with one change, beyond which it is ambiguous.
constexpr size_t kMaxCandidates = 256;

struct Candidate {
  Source* source;
  Object object;
};

std::string_view Group(std::string_view version) {
  return absl::StrContains(version, '/') ? version.substr(0, version.find('/')) : "";
}

class Index {
 public:
  Index(const Workspace& workspace, const Discovery& discovery) {
    for (const std::unique_ptr<Source>& source : discovery.sources) {
      const std::string path = workspace.Show(source->path);
      std::set<std::string> words = absl::StrSplit(path, absl::ByAnyChar("/._-"));
      for (const std::string_view word : absl::StrSplit(path, absl::ByAnyChar("/._"))) {
        words.emplace(absl::StripSuffix(absl::StripPrefix(word, "values-"), "-values"));
      }
      for (const Object& object : ObjectsIn(*source->original)) {
        const auto add = [&](Rank rank, std::string_view ns) {
          candidates_[{object.kind(), object.name(), std::string(ns), rank}].push_back(
              {source.get(), object});
        };
        // A guess that states a namespace is still a guess.
        if (!object.ns().empty()) {
          const bool named = words.contains(std::string(object.ns()));
          add(!source->guessed_for  ? kStated
              : named               ? kInPath
              : source->last_resort ? kLastResort
                                    : kUnknown,
              object.ns());
        } else if (!source->namespaces.empty()) {
          for (const std::string& ns : source->namespaces) add(kStated, ns);
        } else {
          for (const std::string& word : words) add(kInPath, word);
          add(source->last_resort ? kLastResort : kUnknown, "");
        }
      }
    }
  }

  // Fills in `placement` from the objects of one rank, and returns whether that settles it.
  bool Match(Rank rank, Placement& placement, absl::Status& misfit) const {
    const plan::Change& change = *placement.change;
    bool drifted = false;
    for (const std::string& ns : {change.ns, std::string()}) {
      const auto found = candidates_.find({change.kind, change.name, ns, rank});
      if (found == candidates_.end() || (ns.empty() && rank >= kInPath)) continue;
      if (found->second.size() > kMaxCandidates) {
        placement.status = absl::FailedPreconditionError(
            "too many objects have its name; name a smaller directory");
        return true;
      }
      for (const auto& [source, object] : found->second) {
        if (source->guessed_for && !source->guessed_for->contains(&change)) continue;
        if (Group((*object.node)["apiVersion"].text) != Group(change.api_version)) continue;
        absl::StatusOr<std::vector<Field>> fields = FieldsToChange(object, change);
        if (!fields.ok()) {
          misfit.Update(WithContext(source->label, fields.status()));
          drifted |= rank >= kInPath && !source->guessed_for;
        } else if (placement.source != nullptr) {
          placement.status = absl::FailedPreconditionError(
              absl::StrCat("both ", placement.source->label, " and ", source->label,
                           " could be its source; name a directory that has only one"));
          return true;
        } else {
          placement = {&change, source, object, *std::move(fields)};
        }
      }
    }
    // Its source is known then, and is none of a lower rank.
    if (drifted && placement.source == nullptr) placement.status = misfit;
    return drifted || placement.source != nullptr;
  }

 private:
  absl::flat_hash_map<std::tuple<std::string, std::string, std::string, Rank>,
                      std::vector<Candidate>>
      candidates_;
};

}  // namespace

std::vector<Placement> Match(const Workspace& workspace, const Discovery& discovery,
                             std::span<const plan::Change> changes) {
  const Index index(workspace, discovery);
  std::multimap<std::string_view, const Deployments::Helm*> remote;
  for (const Deployments::Helm& release : discovery.remote)
    remote.emplace(release.spec.ns, &release);

  std::vector<Placement> placements(changes.size());
  // Guessed releases with the same values are one object, as far as the checkout goes.
  std::map<std::tuple<std::string, std::string, Path>, std::vector<std::pair<Rank, Placement*>>>
      claims;
  for (size_t i = 0; i < changes.size(); ++i) {
    Placement& placement = placements[i];
    const plan::Change& change = *(placement.change = &changes[i]);
    absl::Status misfit;
    for (const Rank rank : {kStated, kInPath, kUnknown, kLastResort}) {
      if (index.Match(rank, placement, misfit)) {
        const Source* source = placement.source;
        if (placement.status.ok())
          claims[{source->path, source->guessed_for ? "" : source->label, placement.object.path}]
              .emplace_back(rank, &placement);
        break;
      }
      for (auto [it, end] = remote.equal_range(change.ns); rank == kStated && it != end; ++it) {
        if (!absl::StrContains(change.name, it->second->spec.name)) continue;
        misfit.Update(absl::NotFoundError(absl::StrCat(
            "release ", it->second->spec.name, " in ", workspace.Show(it->second->file),
            " has a chart or values that cannot be followed offline")));
      }
      if (rank == kStated && !misfit.ok()) break;
    }
    if (placement.source == nullptr && placement.status.ok()) {
      placement.status =
          misfit.ok() ? absl::NotFoundError("nothing in the directory renders it") : misfit;
    } else if (placement.status.ok() && placement.object.ns().empty() &&
               placement.source->namespaces.size() > 1) {
      placement.status = absl::FailedPreconditionError(placement.source->label +
                                                       " is deployed to several namespaces");
    }
  }
  for (auto& [object, rivals] : claims) {
    const Rank best = std::ranges::max(rivals).first;
    const bool tied = std::ranges::count(rivals, best, &std::pair<Rank, Placement*>::first) > 1;
    for (const auto& [rank, placement] : rivals) {
      if (rank == best && !tied) continue;
      placement->status.Update(absl::FailedPreconditionError(
          placement->source->label +
          " could be the source of another workload too; choose one namespace with -n"));
    }
  }
  return placements;
}

}  // namespace vpa::gitops
