#include "recommender/targets/target_resolver.h"

#include "absl/hash/hash.h"
#include "absl/log/log.h"

namespace vpa::recommender {

void TargetResolver::ResolveAll() {
  ResolveEach(/*only_new=*/false);
  controllers_.scalable.EndLoop();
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
  const absl::StatusOr<const Controller*> target = controllers_.TargetOf(vpa);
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
  ns.SetSelector(vpa, controller.ParseSelector());
}

}  // namespace vpa::recommender
