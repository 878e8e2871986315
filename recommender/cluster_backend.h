// The cluster's VPAs, as the gRPC API sees them.
#pragma once

#include <utility>

#include "api/backend.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/pod_stores.h"

namespace vpa::recommender {

class ClusterBackend : public api::Backend {
 public:
  // Ingested kills go to `kills`, like those that pods report.
  ClusterBackend(const Clock& clock, Cluster& cluster, KillSink kills)
      : clock_(clock), cluster_(cluster), kills_(std::move(kills)) {}

  absl::StatusOr<api::WorkloadView> Find(const api::Name& name) const override;
  void Ingest(const api::Batch& batch, api::Receipt receipt, Done done) override;

 private:
  const Clock& clock_;
  Cluster& cluster_;
  const KillSink kills_;
};

}  // namespace vpa::recommender
