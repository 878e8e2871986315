// How well requests fitted usage. docs/backtest.md defines the measures.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "backtest/limits.h"
#include "model/resource.h"
#include "usage/trace.h"

namespace vpa::backtest {

struct ResourceScore {
  double reserved = 0;  // request / usage
  double idle = 0;      // the share of the request
  // The share of samples with CPU above the request, or of days with memory above it.
  double overrun = 0;
  // Of all pods together, in cores or bytes, on average over the workload's scored time.
  double requested_amount = 0;
  double used_amount = 0;
  double idle_amount = 0;
};

struct Score {
  // An hour of what was reserved, by hpa::CostOf.
  double Cost() const;

  int64_t containers = 0;  // those that have figures
  // Empty where there was no request or no usage.
  model::PerResource<std::optional<ResourceScore>> resources;
  double resizes_per_day = 0;
  // Empty where no limit and no kill, or no limit and no throttling, is known.
  std::optional<int64_t> oom_kills;
  std::optional<double> throttled;  // the share of the time
};

// Adds up one container's samples, which come in order of time.
class Scorer {
 public:
  // `day` numbers the sample's day. A resource with no usage or no request is left out.
  void Add(int64_t day, int64_t covers_ms, const usage::Reading& usage,
           const usage::Reading& request);
  void AddLimited(const Limited& limited, bool has_memory_limit);
  // Of all pods at once, or of one.
  void CountRollout() { ++rollouts_; }
  void CountPodResize() { ++pod_resizes_; }
  // `hours` is the workload's scored time.
  Score Finish(double hours) const;

 private:
  // Counts the distinct numbers in a rising series.
  struct Distinct {
    void Add(int64_t number) {
      count += number != last ? 1 : 0;
      last = number;
    }
    int64_t last = -1;
    int64_t count = 0;
  };
  struct Sums {
    double requested = 0;
    double used = 0;
    double idle = 0;
    ResourceScore timed;  // with the amounts in core-hours or byte-hours
    // Samples for CPU, days for memory.
    Distinct periods;
    Distinct overruns;
  };

  model::PerResource<Sums> sums_;
  Distinct days_;
  double pod_hours_ = 0;
  int64_t rollouts_ = 0;
  int64_t pod_resizes_ = 0;
  std::optional<int64_t> kills_;
  double throttled_ = 0;
  int64_t throttled_samples_ = 0;
};

// The mean of single containers' scores: geometric for `reserved`, and a sum for the amounts and
// the kills.
Score Combine(std::span<const Score> scores);

}  // namespace vpa::backtest
