// With --shadow: how far our targets are from those that another recommender has published.
#pragma once

#include <memory>

#include "recommender/cluster/vpa.h"

namespace prometheus {
class Registry;
}  // namespace prometheus

namespace vpa::recommender {

// The snug_shadow_* series. Their number does not depend on the cluster.
class ShadowMetrics {
 public:
  explicit ShadowMetrics(prometheus::Registry& registry);
  ~ShadowMetrics();

  // Counts its containers towards the loop's figures, if it is Ready.
  void Compare(const Vpa& vpa);
  void EndLoop();

 private:
  struct Tallies;

  prometheus::Registry& registry_;
  std::unique_ptr<Tallies> tallies_;
};

}  // namespace vpa::recommender
