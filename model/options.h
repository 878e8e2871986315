// Settings of the usage model. The defaults are upstream's.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "histogram/instant.h"
#include "model/resource.h"

namespace vpa::model {

// Settings that a VPA may override per container.
struct MemoryRules {
  // Each container contributes one memory peak per window.
  Nanos window = std::chrono::hours(24);
  // History that no VPA uses expires after this many windows without a sample.
  int64_t window_count = 8;
  // An OOM kill counts as a peak this much above the memory that proved too little.
  double oom_bump_ratio = 1.2;
  double oom_min_bump_bytes = 100 * 1024 * 1024;

  Amount Bump(Amount bytes) const {
    return std::max(bytes + ToAmount(oom_min_bump_bytes),
                    ToAmount(static_cast<double>(bytes) * oom_bump_ratio));
  }
  // The size whose bump leads to a target of about `target`, under the usual margin and buckets.
  Amount SizeAnsweredBy(Amount target) const {
    const double peak = static_cast<double>(target) / (1.15 * 1.05);
    return ToAmount(std::min(peak - oom_min_bump_bytes, peak / std::max(oom_bump_ratio, 1.0)));
  }
  absl::Duration Retention() const { return absl::FromChrono(window) * window_count; }
  friend bool operator==(const MemoryRules&, const MemoryRules&) = default;
};

// Durations are positive and at most kLongestDuration.
struct Options {
  PerResource<Nanos> half_life = {std::chrono::hours(24), std::chrono::hours(24)};
  MemoryRules memory;
};

}  // namespace vpa::model
