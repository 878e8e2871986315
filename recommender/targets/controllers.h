// The controllers of every kind, as far as VPAs' targets need them.
#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/selector.h"
#include "recommender/cluster/vpa.h"
#include "recommender/options.h"
#include "recommender/targets/controller.h"
#include "recommender/targets/scalable_controllers.h"
#include "recommender/targets/target.h"
#include "recommender/targets/well_known_controllers.h"

namespace vpa::recommender {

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

}  // namespace vpa::recommender
