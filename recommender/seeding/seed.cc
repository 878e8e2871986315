#include "recommender/seeding/seed.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "policy/recommend.h"

namespace vpa::recommender {

Seed::Seed(Vpa& vpa, const usage::PodCatalog& catalog, const Options& options)
    : vpa_(vpa.weak_from_this()),
      model_options_(options.model),
      settings_(vpa.settings),
      workload_(model_options_),
      feeder_(workload_, absl::ToInt64Milliseconds(options.prometheus->resolution)) {
  model_options_.observer = nullptr;  // the past says nothing of today's recommendations
  std::vector<model::Workload::RulesOverride> rules = {{"*", vpa.workload.RulesFor("*")}};
  for (const policy::ContainerPolicy& policy : vpa.settings.containers) {
    rules.push_back({policy.container, vpa.workload.RulesFor(policy.container)});
  }
  workload_.SetOverrides(std::move(rules));
  policy::Prepare(workload_, settings_, options.policy);
  for (const model::Pod* pod : vpa.workload.pods()) {
    if (const std::optional<usage::Owner> owner = catalog.TopOwnerOf(pod->name())) {
      owners_.insert(*owner);
    }
  }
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
             catalog.BelongsTo(pod, {vpa->target.kind, vpa->target.name}, *vpa->selector);
  }
  if (claims) {
    const std::vector<std::string>& names = catalog.pods.find(pod)->second.init_containers;
    init_containers_.insert(names.begin(), names.end());
  }
  return claims;
}

bool Seed::Plant() {
  const std::shared_ptr<Vpa> vpa = vpa_.lock();
  if (!vpa) return false;
  bool any = false;
  for (const auto& loaded : workload_.histories()) {
    // Prometheus also has init containers, and containers that have since been removed.
    const bool unwanted = !vpa->workload.pods().empty() || loaded->retired() ||
                          init_containers_.contains(loaded->name());
    if (loaded->empty() || (unwanted && vpa->workload.Find(loaded->name()) == nullptr)) continue;
    any = true;
    model::History& own = vpa->workload.FindOrAdd(loaded->name());
    const Instant first = own.aggregate().first_sample;
    if (first != kNever && first <= loaded->aggregate().first_sample) continue;  // nothing new
    own.Absorb(loaded->Copy(), model::Source::kSamePods);
    own.MarkUnsaved(model::History::Unsaved::kEvent);
  }
  return any;
}

}  // namespace vpa::recommender
