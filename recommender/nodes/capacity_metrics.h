// --capacity-metrics: the cluster autoscaler's metrics, as far as an observer can know them.
#pragma once

#include <future>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "capacity/analysis.h"
#include "capacity/node.h"
#include "kube/client.h"
#include "prometheus/registry.h"
#include "recommender/nodes/autoscaler_feeds.h"
#include "recommender/nodes/inventory_feeds.h"

namespace vpa::recommender {

// Counters count only what happens after the first list, so a restart counts nothing again.
class CapacityMetrics {
 public:
  CapacityMetrics(kube::Client& client, prometheus::Registry& registry, absl::Duration interval);
  ~CapacityMetrics();

  void OnNode(const capacity::Node& node, bool added);
  // Call once per loop. `feeds` must outlive this.
  void Update(InventoryFeeds& feeds, absl::Time now);

 private:
  struct Series;

  // A deleted node waits a little for the Event that says why.
  struct Departure {
    capacity::Node node;
    absl::Time time;
  };

  void CountNodes(const capacity::Inventory& inventory, absl::Time now);
  void CountDepartures(absl::Time now);
  void CountPools(const InventoryFeeds& feeds);
  void CountUnneeded(InventoryFeeds& feeds, absl::Time now);
  void AwaitAnalysis(InventoryFeeds& feeds, net::SteadyTime start);
  void Publish(const capacity::Totals& totals, net::SteadyTime start);

  net::EventLoop& loop_;
  const absl::Duration interval_;
  std::unique_ptr<Series> series_;
  AutoscalerEvents events_;
  AutoscalerStatusFeed status_;
  std::vector<Departure> departures_;
  // By UID: the state of each node when it was first seen tainted for deletion.
  absl::flat_hash_map<std::string, capacity::NodeState> chosen_;
  std::optional<std::set<std::string>> pools_;
  net::SteadyTime next_analysis_;
  std::future<capacity::Totals> analysis_;  // while one runs on another thread
  net::Pending analysis_poll_;
};

}  // namespace vpa::recommender
