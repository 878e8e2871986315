#include "hpa/outlook.h"

#include <algorithm>
#include <cmath>

#include "hpa/planner.h"

namespace vpa::hpa {
namespace {

// Targets are proposed in this range, in percent.
constexpr int kHighestTarget = 80;
constexpr int kLowestTarget = 30;
constexpr int kTargetStep = 5;
// No rise should take pods past this utilization.
constexpr double kMostUtilization = 0.9;
// From a rise to the HPA's answer: the metrics' window, their age, and its own period.
constexpr double kDelayMinutes = 2;
// A smaller difference in the target, or gain by a higher one, is not worth an edit.
constexpr double kLeastChange = 0.095;
constexpr double kLeastGain = 0.03;
// A proposed maximum leaves this share of itself for the peak.
constexpr double kPeakShare = 0.75;
constexpr double kMostReplicas = 100'000;

std::optional<Outlook::Target> ProposeTarget(const Load& load, size_t metric, const Sizes& today,
                                             const Sizes& next, const Sizes& goal,
                                             const Outlook& outlook) {
  Hpa changed = load.hpa();
  double& target = changed.metrics[metric].target;
  const double present = target;
  const auto worst = [&](double own) {
    const double minutes = absl::ToDoubleMinutes(outlook.start_up) + kDelayMinutes;
    const auto at = [&](const Sizes& sizes) {
      return load.WorstRise(metric, load.Requests(metric, sizes), own, minutes);
    };
    return std::max({at(today), at(next), at(goal)});
  };
  int percent = kHighestTarget;
  while (percent >= kLowestTarget && worst(percent / 100.0) > kMostUtilization) {
    percent -= kTargetStep;
  }
  target = percent / 100.0;
  if (percent < kLowestTarget || std::abs(target - present) < kLeastChange) return std::nullopt;
  const Outcome outcome = load.Simulate(changed, goal);
  const bool worth_it =
      target > present ? outcome.cost <= outlook.goal.cost * (1 - kLeastGain) : worst(present) > 1;
  if (!worth_it) return std::nullopt;
  return Outlook::Target{metric, target, worst(present), worst(target), outcome};
}

}  // namespace

Outlook LookAhead(const Load& load, const Sizes& today, const Sizes& next, const Sizes& goal,
                  absl::Duration start_up) {
  const Hpa& hpa = load.hpa();
  Outlook outlook = {load.hours(), start_up, load.Simulate(today), load.Simulate(next),
                     load.Simulate(goal)};
  for (size_t metric = 0; metric < hpa.metrics.size(); ++metric) {
    outlook.utilization.push_back(load.LatestUtilization(metric, today));
  }
  if (const double need = load.PeakNeed(today);
      need > MostClearReplicas(hpa) && need < kMostReplicas) {
    Hpa changed = hpa;
    changed.max = std::max(static_cast<int32_t>(std::ceil(need / kPeakShare)), hpa.max + 1);
    outlook.max = {changed.max, load.Simulate(changed, today)};
  }
  if (load.hours() < kLeastHours || outlook.goal.cost == 0) return outlook;
  for (size_t metric = 0; metric < hpa.metrics.size(); ++metric) {
    if (hpa.metrics[metric].resource != model::kCpu) continue;
    if (const auto target = ProposeTarget(load, metric, today, next, goal, outlook)) {
      outlook.targets.push_back(*target);
    }
  }
  Hpa unbounded = hpa;
  unbounded.min = 1;
  outlook.cost_of_min = std::max(1 - load.Simulate(unbounded, goal).cost / outlook.goal.cost, 0.0);
  return outlook;
}

}  // namespace vpa::hpa
