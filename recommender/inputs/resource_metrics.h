// Usage from metrics.k8s.io, as served by metrics-server.
#pragma once

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kube/client.h"
#include "net/pending.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/usage_source.h"
#include "recommender/options.h"

namespace vpa::recommender {

class ResourceMetrics : public UsageSource {
 public:
  ResourceMetrics(kube::Client& client, const Options& options, Cluster& cluster)
      : UsageSource(client), client_(client), options_(options), cluster_(cluster) {}

  void Fetch(absl::AnyInvocable<void(absl::Status)> done) override;
  // Feeds one PodMetrics object.
  absl::Status Add(kube::Value metrics, absl::Time now);

 private:
  kube::Client& client_;
  const Options& options_;
  Cluster& cluster_;
  net::Pending request_;
};

}  // namespace vpa::recommender
