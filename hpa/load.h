// A workload's past demand as its HPA measures it, and what the HPA would do with it at any size.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "hpa/hpa.h"
#include "model/demand.h"
#include "model/resource.h"

namespace vpa::hpa {

// Requests in millicores and bytes, by container.
using Sizes = std::vector<model::Usage>;

struct Container {
  std::string_view name;
  const model::Demand* demand;
};

// Of an hour, at OpenCost's default prices.
inline double CostOf(double cores, double bytes) {
  return cores * 0.031611 + bytes / (1 << 30) * 0.004237;
}

// Over the hours of a Load.
struct Outcome {
  int32_t least = 0;
  int32_t most = 0;
  double mean = 0;
  // Of all pods, by CostOf.
  double cost = 0;
};

// More pods share the CPU. Of memory they share only what a pod has used above its lowest.
class Load {
 public:
  // Takes the hours that every container has. `hpa` must outlive it.
  Load(const Hpa& hpa, std::span<const Container> pod);

  const Hpa& hpa() const { return hpa_; }
  bool empty() const { return pods_.empty(); }
  // The length of the history. A gap counts for eight hours at most.
  int hours() const { return hours_; }
  // One container's peak: of CPU over all pods, and of memory in the average pod.
  double PeakOf(size_t container, model::Resource resource) const {
    return peaks_[container][resource];
  }
  // The same for all that a metric counts, and the requests that it is set against.
  double Peak(size_t metric) const { return series_[metric].peak; }
  double Requests(size_t metric, const Sizes& sizes) const;
  bool Counts(size_t metric, size_t container) const;

  // The replicas that would keep a metric at its target in the worst hour; perhaps infinite.
  double PeakNeed(size_t metric, double requests) const;
  double PeakNeed(const Sizes& sizes) const;
  // The highest utilization of CPU that a rise would bring, if pods came after `minutes` and the
  // metric had that `target`. The HPA is taken to have been at the top of its tolerance.
  double WorstRise(size_t metric, double requests, double target, double minutes) const;
  // In the last hour, if its pods had that size. The load must not be empty.
  double LatestUtilization(size_t metric, const Sizes& sizes) const;
  // The largest factor by which the replicas of any hour would differ, one pod apart.
  double Jump(const Sizes& from, const Sizes& to) const;

  // `hpa` may differ from the load's in its targets and bounds.
  Outcome Simulate(const Hpa& hpa, const Sizes& sizes) const;
  Outcome Simulate(const Sizes& sizes) const { return Simulate(hpa_, sizes); }

 private:
  struct Hour {
    float mean = 0;
    float peak = 0;
    float rise_from = 0;
    float rise_to = 0;
  };
  struct Series {
    std::vector<size_t> containers;
    std::vector<Hour> hours;
    double peak = 0;
    // Of memory: what each pod needs whatever its load.
    double fixed = 0;
  };

  // What the pods of that hour have to share, when the metric stands at `level`.
  double Shared(size_t metric, size_t hour, double level) const;
  double Need(size_t metric, double shared, double requests, double target) const;

  const Hpa& hpa_;
  std::vector<float> pods_;     // by hour
  std::vector<Series> series_;  // by metric
  std::vector<model::PerResource<double>> peaks_;
  int hours_ = 0;
};

}  // namespace vpa::hpa
