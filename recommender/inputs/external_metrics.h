// Usage from external.metrics.k8s.io, in place of metrics-server.
#pragma once

#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/usage_source.h"
#include "recommender/options.h"
#include "recommender/request_queue.h"

namespace vpa::recommender {

// Asks as upstream does, since adapters are set up for that: once for each pod and metric, with the
// VPA's selector and the pod's name. A fetch fails only if every request does.
class ExternalMetrics : public UsageSource {
 public:
  // `options.external_metrics` is set.
  ExternalMetrics(kube::Client& client, const Options& options, Cluster& cluster);

  void Fetch(absl::AnyInvocable<void(absl::Status)> done) override;

 private:
  struct PodReplies;

  void Ask(const Vpa& vpa, const std::string& pod);
  void Read(model::Resource resource, const absl::StatusOr<kube::Value>& reply, PodReplies& pod);
  void Reject(const PodReplies& pod, const absl::Status& status);
  void Feed(const PodReplies& pod);
  void Finish();

  net::EventLoop& loop_;
  const Options& options_;
  Cluster& cluster_;
  RequestQueue queue_;

  // Of the fetch under way.
  absl::AnyInvocable<void(absl::Status)> done_;
  size_t pods_left_ = 0;
  bool any_succeeded_ = false;
  absl::Status first_error_;
  net::Pending finish_;
};

}  // namespace vpa::recommender
