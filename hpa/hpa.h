// A HorizontalPodAutoscaler, as far as it depends on requests, and its controller's arithmetic.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/resource.h"

namespace vpa::hpa {

// The controller ignores a utilization this close to its target, as a fraction of that.
inline constexpr double kTolerance = 0.1;

// A target for usage over requests.
struct Metric {
  bool Counts(std::string_view name) const { return container.empty() || container == name; }
  friend bool operator==(const Metric&, const Metric&) = default;

  model::Resource resource = model::kCpu;
  // Empty for the sum over all containers, sidecars included.
  std::string container;
  double target = 0.8;
};

struct Hpa {
  bool DependsOnRequests() const { return min < max && !metrics.empty(); }
  // The lowest target of the metrics that count that request; 0 if none does.
  double TargetFor(std::string_view container, model::Resource resource) const;

  // One decision of the controller. `utilization(i, replicas)` is that of metric i, and `least`
  // what the other metrics call for.
  template <typename Utilization>
  int32_t Decide(int32_t replicas, int32_t least, Utilization utilization) const {
    double wanted = std::max(min, least);
    for (size_t i = 0; i < metrics.size(); ++i) {
      // It works in whole percents. The epsilon keeps exact values from being rounded away.
      constexpr double kEpsilon = 1e-6;
      const double ratio =
          std::floor(utilization(i, replicas) * 100 + kEpsilon) / 100 / metrics[i].target;
      const double own = std::ceil(replicas * ratio - kEpsilon);
      wanted = std::max(wanted, std::abs(ratio - 1) <= kTolerance ? replicas : own);
    }
    return static_cast<int32_t>(std::min<double>(wanted, max));
  }
  // Where its decisions come to rest under a steady load.
  template <typename Utilization>
  int32_t Settle(int32_t replicas, int32_t least, Utilization utilization) const {
    constexpr int kMostDecisions = 200;
    for (int i = 0; i < kMostDecisions; ++i) {
      const int32_t next = Decide(std::max(replicas, 1), least, utilization);
      if (next == replicas) break;
      replicas = next;
    }
    return replicas;
  }

  friend bool operator==(const Hpa&, const Hpa&) = default;

  std::string name;
  int32_t min = 1;  // at least 1: no metric here can scale to zero
  int32_t max = 1;
  std::vector<Metric> metrics;
  // Something other than requests may hold replicas up: another metric, or a ban on scaling down.
  bool has_other_floor = false;
};

// One container's requests, today and after a change.
struct Resize {
  std::string_view container;
  model::Usage from = {};
  model::Usage to = {};
};

// Where so many replicas go at the present load, once `pod` is resized. `utilization` is today's,
// by metric. Where it is negative or absent, it is taken to be as high as the replicas allow, but
// with no more usage than the new requests.
int32_t React(const Hpa& hpa, int32_t replicas, std::span<const double> utilization,
              std::span<const Resize> pod);

}  // namespace vpa::hpa
