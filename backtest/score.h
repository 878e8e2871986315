// How well requests fitted usage. docs/backtest.md defines the measures.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "model/resource.h"
#include "usage/trace.h"

namespace vpa::backtest {

struct ResourceScore {
  double reserved = 0;  // request / usage
  double idle = 0;      // the share of the request
  // The share of samples with CPU above the request, or of days with memory above it.
  double overrun = 0;
  // Over all pods, in core-hours or byte-hours.
  double requested_hours = 0;
  double used_hours = 0;
  double idle_hours = 0;
};

struct Score {
  int64_t containers = 0;  // those that have figures
  // Empty where there was no request or no usage.
  model::PerResource<std::optional<ResourceScore>> resources;
  double resizes_per_day = 0;
};

// Adds up one container's samples, which come in order of time.
class Scorer {
 public:
  // `day` numbers the sample's day. A resource with no usage or no request is left out.
  void Add(int64_t day, int64_t covers_ms, const usage::Reading& usage,
           const usage::Reading& request);
  void CountResize() { ++resizes_; }
  Score Finish() const;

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
    ResourceScore timed;
    // Samples for CPU, days for memory.
    Distinct periods;
    Distinct overruns;
  };

  model::PerResource<Sums> sums_;
  Distinct days_;
  int64_t resizes_ = 0;
};

// The mean of single containers' scores: geometric for `reserved`, and a sum for the hours.
Score Combine(std::span<const Score> scores);

}  // namespace vpa::backtest
