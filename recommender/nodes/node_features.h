// --fit-nodes and --capacity-metrics, which share one view of the cluster's nodes.
#pragma once

#include <memory>
#include <optional>

#include "absl/time/time.h"
#include "capacity/fit.h"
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
  // Updates the metrics. Call once per loop.
  void BeginLoop(absl::Time now);
  // Call after that, and before the VPA is advised on.
  void GiveContext(Vpa& vpa);

 private:
  const bool fit_nodes_;
  InventoryFeeds feeds_;
  std::optional<CapacityMetrics> metrics_;
  std::unique_ptr<capacity::Fit> fit_;
  bool room_changed_ = true;  // since the loop before
};

}  // namespace vpa::recommender
