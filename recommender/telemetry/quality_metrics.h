// Upstream's vpa_quality_* series: how samples compare with the recommendations.
#pragma once

#include <memory>

#include "model/options.h"
#include "model/workload.h"

namespace prometheus {
class Registry;
}

namespace vpa::recommender {

// There are several observations for every sample, so they are tallied here without locks and
// reach the registry in one batch per loop.
class QualityMetrics : public model::SampleObserver {
 public:
  explicit QualityMetrics(prometheus::Registry& registry);
  ~QualityMetrics() override;

  void OnSample(const model::History& history, model::Resource resource, model::Amount amount,
                bool is_oom) override;
  // An uncapped target has been computed anew; `before` is 0 if there was none.
  void OnRecommendation(const model::Workload& workload, model::Resource resource,
                        model::Amount before, model::Amount after);
  void Flush();

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace vpa::recommender
