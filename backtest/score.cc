#include "backtest/score.h"

#include <algorithm>
#include <cmath>

#include "hpa/load.h"

namespace vpa::backtest {

using model::kResources;
using model::Resource;

double Score::Cost() const {
  const auto amount = [&](Resource resource) {
    return resources[resource].value_or(ResourceScore()).requested_amount;
  };
  return hpa::CostOf(amount(model::kCpu), amount(model::kMemory));
}

void Scorer::Add(int64_t day, int64_t covers_ms, const usage::Reading& usage,
                 const usage::Reading& request) {
  const double hours = static_cast<double>(covers_ms) / 3.6e6;
  pod_hours_ += hours;
  for (const Resource resource : kResources) {
    if (usage[resource] == usage::kMissing || request[resource] == usage::kMissing) continue;
    Sums& sums = sums_[resource];
    const double requested = usage::InUnits(resource, request[resource]);
    const double used = usage::InUnits(resource, usage[resource]);
    const double idle = std::max(0.0, requested - used);
    sums.requested += requested;
    sums.used += used;
    sums.idle += idle;
    sums.timed.requested_amount += requested * hours;
    sums.timed.used_amount += used * hours;
    sums.timed.idle_amount += idle * hours;
    const int64_t period = resource == model::kCpu ? sums.periods.count : day;
    sums.periods.Add(period);
    if (usage[resource] > request[resource]) sums.overruns.Add(period);
    days_.Add(day);
  }
}

void Scorer::AddLimited(const Limited& limited, bool has_memory_limit) {
  if (has_memory_limit || limited.observed.oom_kills > 0) {
    kills_ = kills_.value_or(0) + limited.observed.oom_kills;
  }
  throttled_ += limited.throttled.value_or(0);
  throttled_samples_ += limited.throttled ? 1 : 0;
}

Score Scorer::Finish(double hours) const {
  // A container that used none of a resource was not running in earnest.
  const auto unused = [](const Sums& sums) { return sums.periods.count > 0 && sums.used == 0; };
  Score score;
  if (std::ranges::any_of(sums_, unused)) return score;
  for (const Resource resource : kResources) {
    const Sums& sums = sums_[resource];
    if (sums.requested == 0) continue;
    ResourceScore& own = score.resources[resource].emplace(sums.timed);
    for (double* amount : {&own.requested_amount, &own.used_amount, &own.idle_amount})
      *amount /= hours;
    own.reserved = sums.requested / sums.used;
    own.idle = sums.idle / sums.requested;
    own.overrun =
        static_cast<double>(sums.overruns.count) / static_cast<double>(sums.periods.count);
    score.containers = 1;
    const auto days = static_cast<double>(days_.count);
    score.resizes_per_day = static_cast<double>(rollouts_) / days +
                            static_cast<double>(pod_resizes_) / std::max(days, pod_hours_ / 24);
    score.oom_kills = kills_;
    if (throttled_samples_ > 0)
      score.throttled = throttled_ / static_cast<double>(throttled_samples_);
  }
  return score;
}

Score Combine(std::span<const Score> scores) {
  Score total;
  double limited = 0;
  for (const Score& score : scores) {
    total.containers += score.containers;
    total.resizes_per_day += score.resizes_per_day;
    if (score.oom_kills) total.oom_kills = total.oom_kills.value_or(0) + *score.oom_kills;
    if (score.throttled) total.throttled = total.throttled.value_or(0) + *score.throttled;
    limited += score.throttled ? 1 : 0;
  }
  if (total.throttled) *total.throttled /= limited;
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
      sum.requested_amount += own->requested_amount;
      sum.used_amount += own->used_amount;
      sum.idle_amount += own->idle_amount;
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
