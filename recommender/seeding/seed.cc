#include "recommender/seeding/seed.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/advice.h"

namespace vpa::recommender {

Seed::Seed(Vpa& vpa, const usage::PodCatalog& catalog, const engine::Options& options)
    : vpa_(vpa.weak_from_this()), workload_(options) {
  workload_.Configure(vpa.workload().settings());
  for (const model::Pod* pod : vpa.workload().pods()) {
    if (const std::optional<usage::Owner> owner = catalog.TopOwnerOf(pod->name())) {
      owners_.insert(*owner);
    }
  }
}

bool Seed::IsInit(std::string_view container) const {
  return std::ranges::count(workload_.settings().sidecars, container) > 0;
}

bool Seed::Claims(const Namespace& ns, const usage::PodCatalog& catalog, std::string_view pod) {
  const std::shared_ptr<Vpa> vpa = vpa_.lock();
  bool claims = false;
  if (const TrackedPod* live = ns.FindPod(pod)) {
    claims = std::ranges::count(live->group->vpas, vpa.get()) > 0;
  } else {
    // kube-state-metrics does not say that a custom resource owns, say, a StatefulSet.
    const std::optional<usage::Owner> owner = catalog.TopOwnerOf(pod);
    claims = (owner && owners_.contains(*owner)) ||
             catalog.BelongsTo(pod, {vpa->object().target.kind, vpa->object().target.name},
                               *vpa->selector());
  }
  if (claims) {
    const std::vector<std::string>& names = catalog.pods.find(pod)->second.init_containers;
    for (const std::string& name : names) {
      if (IsInit(name)) continue;
      engine::Settings settings = workload_.settings();
      settings.sidecars.push_back(name);
      workload_.Configure(std::move(settings));
    }
  }
  return claims;
}

bool Seed::MergeIntoVpa() {
  const std::shared_ptr<Vpa> vpa = vpa_.lock();
  if (!vpa) return false;
  bool any = false;
  for (const auto& loaded : workload_.histories()) {
    // Prometheus also has init containers, and containers that have since been removed.
    const bool unwanted =
        !vpa->workload().pods().empty() || loaded->retired() || IsInit(loaded->name());
    if (loaded->empty() || (unwanted && vpa->workload().Find(loaded->name()) == nullptr)) continue;
    any = true;
    vpa->workload().Backfill(*loaded);
  }
  return any;
}

}  // namespace vpa::recommender
