// Pods and eviction events, from their feeds into the cluster and the kill queue.
#pragma once

#include <functional>

#include "absl/status/status.h"
#include "base/clock.h"
#include "kube/feed.h"
#include "recommender/cluster/cluster.h"
#include "recommender/objects/pod_object.h"
#include "recommender/options.h"

namespace vpa::recommender {

using KillSink =
    std::function<void(std::string_view ns, std::string_view pod, std::vector<ReportedKill>)>;

class PodStore : public kube::Store {
 public:
  PodStore(const Clock& clock, const Options& options, Cluster& cluster, KillSink sink)
      : clock_(clock), options_(options), cluster_(cluster), sink_(std::move(sink)) {}

  const KillSink& sink() const { return sink_; }

  void BeginList() override { ++epoch_; }
  void EndList() override;
  absl::Status Upsert(kube::Value object) override { return Apply(object, /*deleted=*/false); }
  // The last state may be the only one that shows a kill.
  absl::Status Remove(kube::Value object) override { return Apply(object, /*deleted=*/true); }

 private:
  absl::Status Apply(kube::Value object, bool deleted);

  const Clock& clock_;
  const Options& options_;
  Cluster& cluster_;
  KillSink sink_;
  uint16_t epoch_ = 0;
};

class EvictionStore : public kube::Store {
 public:
  EvictionStore(const Options& options, KillSink sink)
      : options_(options), sink_(std::move(sink)) {}

  void BeginList() override {}
  void EndList() override {}
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value /*object*/) override { return absl::OkStatus(); }

 private:
  const Options& options_;
  KillSink sink_;
};

}  // namespace vpa::recommender
