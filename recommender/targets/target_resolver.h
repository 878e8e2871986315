// Keeps each VPA's selector in step with its target.
#pragma once

#include "kube/client.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"
#include "recommender/targets/controllers.h"

namespace vpa::recommender {

class TargetResolver {
 public:
  TargetResolver(kube::Client& client, const Options& options, Cluster& cluster)
      : cluster_(cluster), controllers_(client, options, options.ns) {}

  // Resolves every VPA and links its pods. Call once per loop.
  void ResolveAll();
  // The same for the VPAs that have not been resolved yet.
  void ResolveNew();

  // Whether a VPA was left waiting for an answer that is on its way.
  bool waiting() const { return waiting_; }

 private:
  void ResolveEach(bool only_new);
  void Resolve(Namespace& ns, Vpa& vpa);

  Cluster& cluster_;
  Controllers controllers_;
  bool waiting_ = false;
};

}  // namespace vpa::recommender
