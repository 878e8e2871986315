// With --shadow: how far our targets are from those that another recommender has published.
#pragma once

#include "recommender/cluster/cluster.h"

namespace prometheus {
class Registry;
}  // namespace prometheus

namespace vpa::recommender {

// The snug_shadow_* series. Their number does not depend on the cluster.
class ShadowMetrics {
 public:
  explicit ShadowMetrics(prometheus::Registry& registry);

  // Compares every container of every VPA that is Ready.
  void Update(const Cluster& cluster);

 private:
  prometheus::Registry& registry_;
};

}  // namespace vpa::recommender
