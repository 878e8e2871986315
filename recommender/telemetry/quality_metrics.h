// Upstream's vpa_quality_* series: how samples compare with the recommendations.
#pragma once

#include <memory>

#include "engine/workload.h"

namespace prometheus {
class Registry;
}

namespace vpa::recommender {

// There are several observations for every sample, so they are tallied here without locks and
// reach the registry in one batch per loop.
class QualityMetrics : public engine::Observer {
 public:
  explicit QualityMetrics(prometheus::Registry& registry);
  ~QualityMetrics() override;

  void OnSample(const engine::Workload& workload, model::Resource resource, model::Amount amount,
                model::Amount target_amount, bool is_oom) override;
  void OnTarget(const engine::Workload& workload, model::Resource resource, model::Amount before,
                model::Amount after) override;
  void Flush();

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace vpa::recommender
