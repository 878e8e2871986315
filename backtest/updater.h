// The stock VPA updater, for one container.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "model/resource.h"
#include "policy/recommend.h"
#include "usage/trace.h"

namespace vpa::backtest {

// A recommendation in millicores and bytes.
struct Advice {
  model::Usage target = {};
  model::Usage lower = {};
  model::Usage upper = {};

  friend bool operator==(const Advice&, const Advice&) = default;
};

inline Advice AdviceOf(const policy::ContainerRecommendation& recommendation) {
  Advice advice;
  for (const model::Resource resource : model::kResources) {
    const auto& own = recommendation.resources[resource];
    if (!own) continue;
    advice.target[resource] = policy::AmountOf(resource, own->target);
    advice.lower[resource] = policy::AmountOf(resource, own->lower);
    advice.upper[resource] = policy::AmountOf(resource, own->upper);
  }
  return advice;
}

// Requests move to the target when one is outside its bounds, or when they are 12 hours old and
// their relative distances from the target add up to 10%.
class Updater {
 public:
  // Returns whether that resized the container. The first requests are no resize.
  bool Follow(const Advice& advice, int64_t time_ms) {
    const bool first = set_at_ms_ < 0;
    if (!first && !IsDue(advice, time_ms)) return false;
    const bool resized = !first && request_ != advice.target;
    request_ = advice.target;
    set_at_ms_ = time_ms;
    return resized;
  }

  usage::Reading request() const {
    constexpr int64_t kMostMillicores = 1'000'000'000'000;  // so that nanocores fit
    return {std::min(request_[model::kCpu], kMostMillicores) * 1'000'000, request_[model::kMemory]};
  }

 private:
  bool IsDue(const Advice& advice, int64_t time_ms) const {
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
