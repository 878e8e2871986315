// A counter's mean rate in each step, from its raw samples.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "usage/prometheus_reply.h"

namespace vpa::usage {

// Samples further apart than this say nothing of the time between them.
inline constexpr int64_t kLongestScrapeGapMs = 30 * 60'000;

// Visits each step that has a sample with another before it, with the time at the step's end. Steps
// end at `origin_ms` plus any multiple of `step_ms`, and include their end. The rate is per second,
// from the last sample before the step to the last in it. So every increase counts once, and unlike
// with PromQL's `rate`, uneven timestamps do not lower it. A fall is a restart from zero.
void ForEachStepRate(const Series& counter, int64_t origin_ms, int64_t step_ms,
                     absl::FunctionRef<void(int64_t time_ms, double rate)> visit);

}  // namespace vpa::usage
