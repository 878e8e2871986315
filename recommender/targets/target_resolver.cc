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
      if (!only_new || !vpa->resolved()) Resolve(*ns, *vpa);
    }
    ns->Relink();
  }
}

void TargetResolver::Resolve(Namespace& ns, Vpa& vpa) {
  const absl::StatusOr<const Controller*> target = controllers_.TargetOf(vpa);
  const std::string_view problem = target.status().message();
  if (absl::IsUnavailable(target.status())) {
    waiting_ |= problem.empty() && !vpa.resolved();
    // Not knowing is no reason to change a recommendation. With none, saying why is a help.
    if (problem.empty() || !vpa.object().status.containers.empty()) return;
  }
  if (!problem.empty() && vpa.target_problem() != problem) {
    VLOG(2) << "VPA " << vpa.ns() << "/" << vpa.name() << ": " << problem;
  }
  vpa.SetResolved(problem);
  if (!target.ok()) return;

  const Controller& controller = **target;
  const uint64_t hash = absl::HashOf(controller.selects_nothing, controller.selector);
  if (vpa.selector_hash() != hash) ns.SetSelector(vpa, controller.ParseSelector(), hash);
}

}  // namespace vpa::recommender
