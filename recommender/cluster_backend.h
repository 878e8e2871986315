// The cluster's VPAs, as the gRPC API sees them.
#pragma once

#include <utility>

#include "api/backend.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/pod_stores.h"
#include "recommender/options.h"

namespace vpa::recommender {

class ClusterBackend : public api::Backend {
 public:
  // Ingested kills go to `kills`, like those that pods report.
  ClusterBackend(const Options& options, Cluster& cluster, KillSink kills)
      : options_(options), cluster_(cluster), kills_(std::move(kills)) {}

  absl::StatusOr<api::Subject> Find(const api::Name& name) const override;
  void Ingest(const api::Batch& batch, api::Receipt receipt, Done done) override;

 private:
  const Options& options_;
  Cluster& cluster_;
  const KillSink kills_;
};

}  // namespace vpa::recommender
