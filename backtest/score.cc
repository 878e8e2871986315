#include "backtest/score.h"

#include <algorithm>
#include <cmath>

namespace vpa::backtest {

using model::kResources;
using model::Resource;

void Scorer::Add(int64_t day, int64_t covers_ms, const usage::Reading& usage,
                 const usage::Reading& request) {
  const double hours = static_cast<double>(covers_ms) / 3.6e6;
  for (const Resource resource : kResources) {
    if (usage[resource] == usage::kMissing || request[resource] == usage::kMissing) continue;
    Sums& sums = sums_[resource];
    const double requested = usage::InUnits(resource, request[resource]);
    const double used = usage::InUnits(resource, usage[resource]);
    const double idle = std::max(0.0, requested - used);
    sums.requested += requested;
    sums.used += used;
    sums.idle += idle;
    sums.timed.requested_hours += requested * hours;
    sums.timed.used_hours += used * hours;
    sums.timed.idle_hours += idle * hours;
    const int64_t period = resource == model::kCpu ? sums.periods.count : day;
    sums.periods.Add(period);
    if (usage[resource] > request[resource]) sums.overruns.Add(period);
    days_.Add(day);
  }
}

Score Scorer::Finish() const {
  // A container that used none of a resource was not running in earnest.
  const auto unused = [](const Sums& sums) { return sums.periods.count > 0 && sums.used == 0; };
  Score score;
  if (std::ranges::any_of(sums_, unused)) return score;
  for (const Resource resource : kResources) {
    const Sums& sums = sums_[resource];
    if (sums.requested == 0) continue;
    ResourceScore& own = score.resources[resource].emplace(sums.timed);
    own.reserved = sums.requested / sums.used;
    own.idle = sums.idle / sums.requested;
    own.overrun =
        static_cast<double>(sums.overruns.count) / static_cast<double>(sums.periods.count);
    score.containers = 1;
    score.resizes_per_day = static_cast<double>(resizes_) / static_cast<double>(days_.count);
  }
  return score;
}

Score Combine(std::span<const Score> scores) {
  Score total;
  for (const Score& score : scores) {
    total.containers += score.containers;
    total.resizes_per_day += score.resizes_per_day;
  }
  if (total.containers > 0) total.resizes_per_day /= static_cast<double>(total.containers);
  for (const Resource resource : kResources) {
    ResourceScore sum;
    double count = 0;
    for (const Score& score : scores) {
      const std::optional<ResourceScore>& own = score.resources[resource];
      if (!own) continue;
      ++count;
      sum.reserved += std::log(own->reserved);
      sum.idle += own->idle;
      sum.overrun += own->overrun;
      sum.requested_hours += own->requested_hours;
      sum.used_hours += own->used_hours;
      sum.idle_hours += own->idle_hours;
    }
    if (count == 0) continue;
    sum.reserved = std::exp(sum.reserved / count);
    sum.idle /= count;
    sum.overrun /= count;
    total.resources[resource] = sum;
  }
  return total;
}

}  // namespace vpa::backtest
