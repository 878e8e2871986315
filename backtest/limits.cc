#include "backtest/limits.h"

#include <algorithm>
#include <cmath>

namespace vpa::backtest {
namespace {

using model::kCpu;
using model::kMemory;

constexpr double kPinned = 0.95;

}  // namespace

model::Size Admit(const model::Size& own, const model::Usage& request, bool limits_follow) {
  model::Size size = own;
  for (const model::Resource resource : model::kResources) {
    if (request[resource] <= 0 || request[resource] == own.request[resource]) continue;
    size.request[resource] = request[resource];
    if (own.limit[resource] == 0) continue;
    if (limits_follow && own.request[resource] > 0) {
      size.limit[resource] = model::ToAmount(
          std::round(own.LimitRatio(resource) * static_cast<double>(request[resource])));
    }
    size.request[resource] = std::min(request[resource], size.limit[resource]);
  }
  return size;
}

Limited ApplyLimits(const model::Observation& recorded, const model::Usage& recorded_limit,
                    const model::Usage& limit) {
  Limited limited = {recorded};
  model::Observation& observed = limited.observed;
  const auto [millicores, bytes] = model::ToUsage(recorded.usage);
  const bool measured = recorded.throttled >= 0;

  if (measured) limited.throttled = recorded.throttled_share();
  if (limit[kCpu] > 0 && millicores >= 0) {
    const bool was_pinned =
        static_cast<double>(millicores) >= kPinned * static_cast<double>(recorded_limit[kCpu]);
    if (!measured) limited.throttled = was_pinned ? 1 : 0;
    if (limit[kCpu] > recorded_limit[kCpu]) limited.throttled = 0;
    if (limit[kCpu] < recorded_limit[kCpu] && millicores > limit[kCpu]) {
      limited.throttled = 1;
      observed.usage[kCpu] = model::ToReading(limit)[kCpu];
    }
    if (measured) observed.SetThrottled(*limited.throttled);
  }

  if (limit[kMemory] > recorded_limit[kMemory]) observed.oom_kills = 0;
  if (limit[kMemory] < recorded_limit[kMemory] && bytes > limit[kMemory]) {
    const int64_t own = bytes - std::max<int64_t>(recorded.cache_bytes(), 0);
    observed.usage[kMemory] = limit[kMemory];
    if (recorded.cache_bytes() >= 0) observed.SetCache(std::max<int64_t>(limit[kMemory] - own, 0));
    if (own > limit[kMemory]) observed.oom_kills = std::max<uint16_t>(observed.oom_kills, 1);
  }
  return limited;
}

}  // namespace vpa::backtest
