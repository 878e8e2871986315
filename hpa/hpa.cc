#include "hpa/hpa.h"

namespace vpa::hpa {

double Hpa::TargetFor(std::string_view container, model::Resource resource) const {
  double lowest = 0;
  for (const Metric& metric : metrics) {
    if (metric.resource != resource || !metric.Counts(container)) continue;
    lowest = lowest > 0 ? std::min(lowest, metric.target) : metric.target;
  }
  return lowest;
}

int32_t React(const Hpa& hpa, int32_t replicas, std::span<const double> utilization,
              std::span<const Resize> pod) {
  if (!hpa.DependsOnRequests() || replicas == 0) return replicas;
  std::vector<double> after;
  bool changes = false;
  for (size_t i = 0; i < hpa.metrics.size(); ++i) {
    const Metric& metric = hpa.metrics[i];
    double from = 0;
    double to = 0;
    for (const Resize& own : pod) {
      if (!metric.Counts(own.container)) continue;
      from += static_cast<double>(own.from[metric.resource]);
      to += static_cast<double>(own.to[metric.resource]);
    }
    if (from == 0 || to == 0) return replicas;  // the controller then gives up
    changes |= from != to;
    const double assumed = replicas > hpa.min ? metric.target : std::min(metric.target, to / from);
    const bool known = i < utilization.size() && utilization[i] >= 0;
    after.push_back((known ? utilization[i] : assumed) * from / to);
  }
  if (!changes) return replicas;
  // More pods share the CPU, but each is taken to need its memory.
  return hpa.Settle(replicas, hpa.has_other_floor ? replicas : 0, [&](size_t i, int32_t pods) {
    return hpa.metrics[i].resource == model::kCpu ? after[i] * replicas / pods : after[i];
  });
}

}  // namespace vpa::hpa
