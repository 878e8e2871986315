#include "backtest/updater.h"

#include <algorithm>
#include <cmath>

namespace vpa::backtest {
namespace {

using model::kResources;
using model::Resource;

constexpr int64_t kLongLivedMs = 12 * 3'600'000;
constexpr int64_t kQuickKillMs = 10 * 60'000;
constexpr double kLeastDifference = 0.1;

}  // namespace

Values Values::Of(const engine::ContainerAdvice& advice) {
  Values values;
  for (const Resource resource : kResources) {
    const auto& own = advice.resources[resource];
    if (!own) continue;
    values.target[resource] = AmountOf(resource, own->target);
    values.lower[resource] = AmountOf(resource, own->lower);
    values.upper[resource] = AmountOf(resource, own->upper);
  }
  return values;
}

SimulatedPod::SimulatedPod(std::span<const Values> advice, int64_t time_ms)
    : started_ms_(time_ms), run_started_ms_(time_ms) {
  containers_.reserve(advice.size());
  for (const Values& own : advice) containers_.push_back({own.target});
}

model::Usage SimulatedPod::RequestOf(size_t container, const model::Usage& own) {
  auto& [set, request, present] = containers_[container];
  present = true;
  for (const Resource resource : kResources) {
    request[resource] = set[resource] >= 0 ? set[resource] : own[resource];
  }
  return request;
}

void SimulatedPod::NoteKill(int64_t time_ms) {
  quick_kill_ = time_ms - run_started_ms_ < kQuickKillMs;
  run_started_ms_ = time_ms;
}

bool SimulatedPod::Follow(std::span<const Values> advice, int64_t time_ms, bool in_place) {
  if (!IsDue(advice, time_ms)) return false;
  bool changed = false;
  for (size_t i = 0; i < containers_.size(); ++i) {
    for (const Resource resource : kResources) {
      const model::Amount target = advice[i].target[resource];
      if (target < 0) continue;
      changed |= containers_[i].present && containers_[i].request[resource] != target;
      containers_[i].set[resource] = containers_[i].request[resource] = target;
    }
  }
  if (!in_place) started_ms_ = run_started_ms_ = time_ms;
  quick_kill_ &= in_place;
  return changed;
}

bool SimulatedPod::IsDue(std::span<const Values> advice, int64_t time_ms) const {
  double difference = 0;
  for (const Resource resource : kResources) {
    double requested = 0;
    double recommended = 0;
    for (size_t i = 0; i < containers_.size(); ++i) {
      const Values& own = advice[i];
      if (!containers_[i].present || own.target[resource] < 0) continue;
      const model::Amount request = containers_[i].request[resource];
      if (request < own.lower[resource] || request > own.upper[resource]) return true;
      requested += static_cast<double>(request);
      recommended += static_cast<double>(own.target[resource]);
    }
    difference += std::abs(recommended - requested) / std::max(requested, 1e-3);
  }
  if (quick_kill_) return difference > 0;
  return time_ms - started_ms_ >= kLongLivedMs && difference >= kLeastDifference;
}

}  // namespace vpa::backtest
