// The stock VPA updater, for one container.
#pragma once

#include <cmath>
#include <cstdint>

#include "engine/advice.h"
#include "model/resource.h"
#include "usage/trace.h"

namespace vpa::backtest {

// One container's advice in millicores and bytes. Missing for a resource that has none.
struct Values {
  static Values Of(const engine::ContainerAdvice& advice) {
    Values values;
    for (const model::Resource resource : model::kResources) {
      const auto& own = advice.resources[resource];
      if (!own) continue;
      values.target[resource] = AmountOf(resource, own->target);
      values.lower[resource] = AmountOf(resource, own->lower);
      values.upper[resource] = AmountOf(resource, own->upper);
    }
    return values;
  }
  friend bool operator==(const Values&, const Values&) = default;

  model::Usage target = model::kNoReading;
  model::Usage lower = model::kNoReading;
  model::Usage upper = model::kNoReading;
};

// Requests move to the target when one is outside its bounds, or when they are 12 hours old and
// their relative distances from the target add up to 10%.
class Updater {
 public:
  // Returns whether that resized the container. The first requests are no resize.
  bool Follow(const Values& advice, int64_t time_ms) {
    const bool first = set_at_ms_ < 0;
    if (!first && !IsDue(advice, time_ms)) return false;
    const bool resized = !first && request_ != advice.target;
    request_ = advice.target;
    set_at_ms_ = time_ms;
    return resized;
  }

  usage::Reading request() const { return model::ToReading(request_); }

 private:
  bool IsDue(const Values& advice, int64_t time_ms) const {
    for (const model::Resource r : model::kResources) {
      if (request_[r] < advice.lower[r] || request_[r] > advice.upper[r]) return true;
    }
    if (time_ms - set_at_ms_ < 12 * 3'600'000) return false;
    double distance = 0;
    for (const model::Resource r : model::kResources) {
      if (advice.target[r] == request_[r]) continue;
      distance +=
          std::abs(model::InUnits(r, advice.target[r]) / model::InUnits(r, request_[r]) - 1);
    }
    return distance >= 0.1;
  }

  model::Usage request_ = {};
  int64_t set_at_ms_ = -1;
};

}  // namespace vpa::backtest
