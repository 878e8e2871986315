// --fit-nodes and --capacity-metrics, which share one view of the cluster's nodes.
#pragma once

#include <optional>

#include "absl/time/time.h"
#include "kube/client.h"
#include "recommender/cluster/cluster.h"
#include "recommender/nodes/capacity_metrics.h"
#include "recommender/nodes/inventory_feeds.h"
#include "recommender/options.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

class NodeFeatures {
 public:
  NodeFeatures(kube::Client& client, const Options& options, Telemetry& telemetry);

  // See InventoryFeeds::WatchPods.
  const kube::Feed& WatchPods(kube::Store* also) { return feeds_.WatchPods(also); }
  // False while a status that was written now could miss its cap.
  bool ready() const { return !fit_nodes_ || feeds_.settled(); }
  // Gives each VPA its context, and updates the metrics. Call once per loop, before statuses.
  void Update(const Cluster& cluster, absl::Time now);

 private:
  const bool fit_nodes_;
  std::optional<CapacityMetrics> metrics_;
  InventoryFeeds feeds_;
};

}  // namespace vpa::recommender
