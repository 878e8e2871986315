#include "recommender/targets/target_resolver.h"

#include <algorithm>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "recommender/targets/well_known_controllers.h"

namespace vpa::recommender {
namespace {

// Leaves the empty message of an answer that is on its way.
absl::Status Explain(std::string_view context, const absl::Status& status) {
  return status.message().empty() ? status : WithContext(context, status);
}

absl::Status Unhandled(const ObjectRef& ref, const absl::Status& cause) {
  if (WellKnownControllers::Covers(ref.kind) || cause.message().empty()) return cause;
  return {cause.code(), absl::StrFormat("unhandled targetRef %v / %v / %v, last error %s",
                                        ref.api_version, ref.kind, ref.name, cause.message())};
}

absl::StatusOr<const Controller*> Find(const ObjectRef& ref, FindController find) {
  if (!WellKnownControllers::Covers(ref.kind) &&
      std::ranges::count(ref.api_version.view(), '/') > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected GroupVersion string: ", ref.api_version));
  }
  absl::StatusOr<const Controller*> found = find(ref);
  return found.ok() ? found : Unhandled(ref, found.status());
}

absl::StatusOr<const Controller*> FindTarget(const ObjectRef& target, FindController find) {
  if (target.empty()) {
    return absl::InvalidArgumentError(
        "targetRef not defined. If this is a v1beta1 object, switch to v1");
  }
  ASSIGN_OR_RETURN(const Controller* controller, Find(target, find));
  RETURN_IF_ERROR(Unhandled(target, controller->selector_problem));
  return controller;
}

// Whether a well-known or scalable controller stands above `controller`.
absl::StatusOr<bool> HasParent(const Controller* controller, FindController find) {
  std::vector<const Controller*> visited = {controller};
  while (const ObjectRef* owner = visited.back()->owner.get()) {
    if (owner->kind == "Node") {
      return Unhandled(*owner, absl::InvalidArgumentError("node is not a valid owner"));
    }
    const absl::StatusOr<const Controller*> parent = Find(*owner, find);
    if (absl::IsNotFound(parent.status()) && !WellKnownControllers::Covers(owner->kind)) break;
    RETURN_IF_ERROR(parent.status());
    if (std::ranges::count(visited, *parent) > 0) {
      return absl::InvalidArgumentError("cycle detected in ownership chain");
    }
    visited.push_back(*parent);
  }
  return visited.size() > 1;
}

}  // namespace

absl::StatusOr<const Controller*> ResolveTarget(const ObjectRef& target, FindController find) {
  absl::StatusOr<const Controller*> controller = FindTarget(target, find);
  if (!controller.ok()) return Explain("Cannot read targetRef. Reason", controller.status());
  if ((*controller)->owner == nullptr) return controller;

  const absl::StatusOr<bool> has_parent = HasParent(*controller, find);
  if (has_parent.ok() && !*has_parent) return controller;
  const std::string name = absl::StrCat(target.api_version, ".", target.kind, "/", target.name);
  constexpr std::string_view kWanted = "a topmost well-known or scalable controller";
  if (!has_parent.ok()) {
    return Explain(absl::StrCat("Error checking if target ", name, " is ", kWanted),
                   has_parent.status());
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "The target ", name, " has a parent controller but it should point to ", kWanted));
}

void TargetResolver::ResolveAll() {
  const absl::flat_hash_set<std::string> changed = controllers_.well_known.TakeChanged();
  waiting_ = false;
  for (const auto& ns : cluster_.namespaces()) {
    const bool quiet = !changed.contains(ns->key());
    for (const auto& vpa : ns->vpas()) {
      const bool same = quiet && vpa->resolved() && vpa->target_is_watched();
      if (!same || vpa->workload().wants_given_memory()) Resolve(*ns, *vpa);
    }
    ns->Relink();
  }
  controllers_.scalable.EndLoop();
}

void TargetResolver::ResolveNew() {
  waiting_ = false;
  for (const auto& ns : cluster_.namespaces()) {
    for (const auto& vpa : ns->vpas()) {
      if (!vpa->resolved()) Resolve(*ns, *vpa);
    }
    ns->Relink();
  }
}

void TargetResolver::Resolve(Namespace& ns, Vpa& vpa) {
  const absl::StatusOr<const Controller*> target = controllers_.TargetOf(vpa);
  const std::string_view problem = target.status().message();
  vpa.set_target_is_watched(target.ok() && (*target)->owner == nullptr &&
                            WellKnownControllers::Covers(vpa.object().target.kind));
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
  if (vpa.selector() != controller.selector) ns.SetSelector(vpa, controller.selector);
  vpa.set_replicas(controller.replicas);
  vpa.workload().SetGivenMemory([&](auto container) { return controller.GivenMemory(container); });
}

}  // namespace vpa::recommender
