#include "gitops/proof.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace vpa::gitops {
namespace {

// Failed trials for one group. It keeps the cost linear when most of a large group fails.
constexpr int kMaxFailures = 200;

// Whether `path` is in the values of a release, which is proved by rendering its chart.
bool IsInValues(const Node& rendering, const Path& path) {
  const std::string& kind = rendering[path[0]]["kind"].text;
  return (kind == "HelmRelease" && path.size() > 2 && path[2] == "values") ||
         (kind == "Application" && std::ranges::find(path, "helm") != path.end());
}

// Placements whose edits may affect each other, and the sources that read their files.
class Group {
 public:
  Group(Workspace& workspace, std::vector<Source*> sources)
      : workspace_(workspace), sources_(std::move(sources)) {}

  // Tries all together, which nearly always works, and otherwise each half.
  // NOLINTNEXTLINE(misc-no-recursion)
  void Accept(std::span<Placement* const> batch) {
    absl::Status status =
        absl::ResourceExhaustedError("too many other edits to the same files failed");
    if (failures_ < kMaxFailures) {
      accepted_.insert(accepted_.end(), batch.begin(), batch.end());
      status = Check();
      if (status.ok()) return;
      accepted_.resize(accepted_.size() - batch.size());
      ++failures_;
    }
    if (batch.size() == 1) {
      batch[0]->status = WithContext(batch[0]->source->label, status);
      return;
    }
    Accept(batch.first(batch.size() / 2));
    Accept(batch.subspan(batch.size() / 2));
  }

 private:
  absl::Status Check() {
    std::vector<Edit> edits;
    std::map<const Source*, std::vector<const Field*>> wanted;
    for (const Placement* placement : accepted_) {
      edits.insert(edits.end(), placement->edits.begin(), placement->edits.end());
      for (const Field& field : placement->fields) wanted[placement->source].push_back(&field);
    }
    RETURN_IF_ERROR(workspace_.Try(edits));
    std::vector<std::pair<Source*, Path>> unwanted;
    for (Source* source : sources_) {
      ASSIGN_OR_RETURN(const Tree rendering, source->Render());
      std::set<Path> allowed;
      for (const Field* field : wanted[source]) {
        if (!field->IsMetBy(*rendering)) {
          return absl::FailedPreconditionError(
              absl::StrCat("something else overrides ", plan::kPartNames[field->part], ".",
                           field->path.back(), " of ", field->container->name));
        }
        allowed.insert(field->path);
        // The two maps above it may come and go while empty.
        for (Path map = field->path; map.size() + 2 > field->path.size();) {
          map.pop_back();
          if (rendering->At(map).entries.empty() || source->original->At(map).entries.empty()) {
            if (rendering->At(map).text.empty()) allowed.insert(map);
          }
        }
      }
      for (Path& path : Differences(*source->original, *rendering)) {
        if (!allowed.contains(path) && !IsInValues(*rendering, path))
          unwanted.emplace_back(source, std::move(path));
      }
    }
    if (!unwanted.empty()) {
      RETURN_IF_ERROR(workspace_.Try({}));
      for (const auto& [source, path] : unwanted) RETURN_IF_ERROR(CheckRandom(*source, path));
      RETURN_IF_ERROR(workspace_.Try(edits));
    }
    workspace_.Keep();
    return absl::OkStatus();
  }

  // OK if `path` differs between renderings with no edit, as a generated password does.
  absl::Status CheckRandom(Source& source, const Path& path) {
    const auto [random, fresh] = random_.try_emplace(&source);
    if (fresh) {
      ASSIGN_OR_RETURN(const Tree again, source.Render());
      random->second = Differences(*source.original, *again);
    }
    if (std::ranges::binary_search(random->second, path)) return absl::OkStatus();
    const Object object = {&(*source.original)[path[0]]};
    return absl::FailedPreconditionError(
        absl::StrCat("the edit would also change ", absl::StrJoin(std::span(path).subspan(1), "."),
                     " of ", object.kind(), " ", object.name()));
  }

  Workspace& workspace_;
  std::vector<Source*> sources_;
  std::vector<Placement*> accepted_;
  std::map<const Source*, std::vector<Path>> random_;
  int failures_ = 0;
};

}  // namespace

void Prove(Workspace& workspace, std::span<const std::unique_ptr<Source>> sources,
           std::span<Placement> placements) {
  std::map<const Source*, std::vector<Placement*>> pending;
  std::set<const Source*> matched;
  std::set<std::string> edited;
  for (Placement& placement : placements) {
    matched.insert(placement.source);
    if (!placement.status.ok() || placement.fields.empty()) continue;
    pending[placement.source].push_back(&placement);
    for (const Edit& edit : placement.edits) edited.insert(edit.file);
  }
  std::map<std::string, std::vector<Source*>> readers;
  for (const std::unique_ptr<Source>& source : sources) {
    if (source->guessed_for && !matched.contains(source.get())) continue;
    for (const std::string& file : source->inputs) {
      if (edited.contains(file)) readers[file].push_back(source.get());
    }
  }
  std::set<const Source*> seen;
  for (const std::unique_ptr<Source>& first : sources) {
    if (!pending.contains(first.get()) || !seen.insert(first.get()).second) continue;
    std::vector<Source*> members = {first.get()};
    std::vector<Placement*> batch;
    for (size_t i = 0; i < members.size(); ++i) {
      if (const auto own = pending.find(members[i]); own != pending.end())
        batch.insert(batch.end(), own->second.begin(), own->second.end());
      for (const std::string& file : members[i]->inputs) {
        for (Source* reader : std::exchange(readers[file], {})) {
          if (seen.insert(reader).second) members.push_back(reader);
        }
      }
    }
    Group(workspace, std::move(members)).Accept(batch);
  }
}

}  // namespace vpa::gitops
