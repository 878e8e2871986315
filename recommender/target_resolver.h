// Keeps each VPA's selector in step with its target.
#pragma once

#include "kube/client.h"
#include "recommender/cluster.h"
#include "recommender/options.h"
#include "recommender/scalable_controllers.h"
#include "recommender/well_known_controllers.h"

namespace vpa::recommender {

class TargetResolver {
 public:
  TargetResolver(kube::Client& client, const Options& options, Cluster& cluster)
      : cluster_(cluster), well_known_(client, options.ns), scalable_(client, options) {}

  // Resolves every VPA and links its pods. Call once per loop.
  void ResolveAll();
  // The same for the VPAs that have not been resolved yet.
  void ResolveNew();

  // Whether a VPA was left waiting for an answer that is on its way.
  bool waiting() const { return waiting_; }
  const WellKnownControllers& well_known() const { return well_known_; }
  const ScalableControllers& scalable() const { return scalable_; }

 private:
  void ResolveEach(bool only_new);
  void Resolve(Namespace& ns, Vpa& vpa);

  Cluster& cluster_;
  WellKnownControllers well_known_;
  ScalableControllers scalable_;
  bool waiting_ = false;
};

}  // namespace vpa::recommender
