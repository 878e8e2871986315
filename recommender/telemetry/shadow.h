// With --shadow: how far our targets are from those that another recommender has published.
#pragma once

#include <array>
#include <cstddef>

#include "model/resource.h"
#include "policy/settings.h"
#include "recommender/cluster/cluster.h"

namespace prometheus {
class Gauge;
class Registry;
}  // namespace prometheus

namespace vpa::recommender {

// The snug_shadow_* series. Their number does not depend on the cluster.
class ShadowMetrics {
 public:
  // The values of the label `difference`.
  static constexpr size_t kBands = 9;

  explicit ShadowMetrics(prometheus::Registry& registry);

  // Compares every container of every VPA that is Ready.
  void Update(const Cluster& cluster);

 private:
  struct Series {
    std::array<prometheus::Gauge*, kBands> containers;
    prometheus::Gauge* own_total;
    prometheus::Gauge* published_total;
  };

  model::PerResource<Series> series_;
};

}  // namespace vpa::recommender
