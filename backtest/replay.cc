#include "backtest/replay.h"

#include <algorithm>
#include <limits>

namespace vpa::backtest {

engine::Settings WithSidecars(const usage::WorkloadTrace& trace, engine::Settings settings) {
  for (const usage::ContainerTrace& container : trace.containers) {
    if (container.init) settings.sidecars.push_back(container.name);
  }
  return settings;
}

Replay::Replay(const usage::WorkloadTrace& trace, engine::Workload& workload)
    : trace_(trace), workload_(workload) {
  for (const usage::ContainerTrace& container : trace.containers)
    unplayed_.emplace_back(container.samples);
}

bool Replay::Step(absl::FunctionRef<void(Played&)> before,
                  absl::FunctionRef<void(const Played&)> after) {
  constexpr int64_t kNone = std::numeric_limits<int64_t>::max();
  int64_t next = kNone;
  for (const auto& samples : unplayed_) {
    if (!samples.empty()) next = std::min<int64_t>(next, samples.front().time_ms);
  }
  if (next == kNone) return false;
  time_ms_ = next;
  const absl::Time time = absl::FromUnixMillis(next);
  for (size_t i = 0; i < unplayed_.size(); ++i) {
    const usage::ContainerTrace& container = trace_.containers[i];
    auto& samples = unplayed_[i];
    for (; !samples.empty() && samples.front().time_ms == next; samples = samples.subspan(1)) {
      const usage::Origin& origin = container.OriginOf(samples.front());
      Played played = {i, samples.front(), origin, samples.front().observed,
                       usage::SizeOf(origin.request, origin.limit)};
      before(played);
      played.covers_ms = absl::ToInt64Milliseconds(workload_.ObservePast(
          trace_.pods[origin.pod], container.name, time, played.observed, played.size));
      after(played);
    }
  }
  workload_.TickPast();
  return true;
}

}  // namespace vpa::backtest
