#include "recommender/target_resolver.h"

#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "recommender/target.h"

namespace vpa::recommender {

void TargetResolver::ResolveAll() {
  ResolveEach(/*only_new=*/false);
  scalable_.EndLoop();
}

void TargetResolver::ResolveNew() { ResolveEach(/*only_new=*/true); }

void TargetResolver::ResolveEach(bool only_new) {
  waiting_ = false;
  for (const auto& ns : cluster_.namespaces()) {
    for (const auto& vpa : ns->vpas()) {
      if (!only_new || !vpa->resolved) Resolve(*ns, *vpa);
    }
    ns->Relink();
  }
}

void TargetResolver::Resolve(Namespace& ns, Vpa& vpa) {
  const absl::StatusOr<const Controller*> target =
      ResolveTarget(vpa.target, [&](const ObjectRef& ref) {
        return WellKnownControllers::Covers(ref.kind)
                   ? well_known_.Find(vpa.ns, ref.kind, ref.name)
                   : scalable_.Find(vpa.ns, ref, /*is_target=*/&ref == &vpa.target);
      });
  const std::string_view problem = target.status().message();
  if (absl::IsUnavailable(target.status())) {
    waiting_ |= problem.empty() && !vpa.resolved;
    // Not knowing is no reason to change a recommendation. With none, saying why is a help.
    if (problem.empty() || !vpa.stored.containers.empty()) return;
  }
  if (!vpa.resolved || vpa.target_problem != problem) {
    if (!problem.empty()) VLOG(2) << "VPA " << vpa.ns << "/" << vpa.name << ": " << problem;
    vpa.resolved = true;
    vpa.target_problem = problem;
    vpa.target_problem.shrink_to_fit();
    vpa.workload.MarkChanged();
  }
  if (!target.ok()) return;

  const Controller& controller = **target;
  const uint64_t hash = absl::HashOf(controller.selects_nothing, controller.selector);
  if (std::exchange(vpa.selector_hash, hash) == hash) return;
  absl::StatusOr<kube::Selector> selector = kube::Selector::Parse(controller.selector);
  const bool selects = selector.ok() && !controller.selects_nothing;
  ns.SetSelector(vpa, selects ? std::optional(*std::move(selector)) : std::nullopt);
}

}  // namespace vpa::recommender
