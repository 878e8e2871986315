// From a VPA's targetRef to the selector of its pods, with upstream's checks and messages.
#pragma once

#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/selector.h"
#include "recommender/cluster/cluster.h"
#include "recommender/cluster/vpa.h"
#include "recommender/objects/vpa_object.h"
#include "recommender/options.h"
#include "recommender/targets/controller.h"
#include "recommender/targets/scalable_controllers.h"
#include "recommender/targets/well_known_controllers.h"

namespace vpa::recommender {

// Finds a controller in the VPA's namespace. Fails with NotFound if there is no such object or it
// has no scale subresource, or see NotKnownYet.
using FindController = absl::FunctionRef<absl::StatusOr<const Controller*>(const ObjectRef&)>;

// Returns the target, if it has a selector and is the topmost controller. An error's message is
// that of the ConfigUnsupported condition; Unavailable is as for NotKnownYet.
absl::StatusOr<const Controller*> ResolveTarget(const ObjectRef& target, FindController find);

// The controllers of every kind, as far as VPAs' targets need them.
struct Controllers {
  // An empty `ns` means all namespaces.
  Controllers(kube::Client& client, const Options& options, std::string ns)
      : well_known(client, std::move(ns)), scalable(client, options) {}

  // As ResolveTarget. Valid until the event loop runs again.
  absl::StatusOr<const Controller*> TargetOf(const Vpa& vpa) {
    return ResolveTarget(vpa.object().target, [&](const ObjectRef& ref) {
      return WellKnownControllers::Covers(ref.kind)
                 ? well_known.Find(vpa.ns(), ref.kind, ref.name)
                 : scalable.Find(vpa.ns(), ref, /*is_target=*/&ref == &vpa.object().target);
    });
  }

  WellKnownControllers well_known;
  ScalableControllers scalable;
};

// Keeps each VPA's selector in step with its target.
class TargetResolver {
 public:
  TargetResolver(kube::Client& client, const Options& options, Cluster& cluster)
      : cluster_(cluster), controllers_(client, options, options.ns) {}

  // Resolves every VPA whose target may have changed, and links its pods. Call once per loop.
  void ResolveAll();
  // The same for the VPAs that have not been resolved yet.
  void ResolveNew();

  // Whether a VPA was left waiting for an answer that is on its way.
  bool waiting() const { return waiting_; }

 private:
  void Resolve(Namespace& ns, Vpa& vpa);

  Cluster& cluster_;
  Controllers controllers_;
  bool waiting_ = false;
};

}  // namespace vpa::recommender
