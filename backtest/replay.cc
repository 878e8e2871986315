#include "backtest/replay.h"

#include <algorithm>
#include <limits>

namespace vpa::backtest {

Replay::Replay(const usage::WorkloadTrace& trace, const model::Options& model,
               const policy::Settings& settings, const policy::Options& policy)
    : trace_(trace), settings_(settings), policy_(policy), workload_(model), feeder_(workload_) {
  policy::Prepare(workload_, settings, policy);
  for (const usage::ContainerTrace& container : trace.containers) {
    unplayed_.emplace_back(container.samples);
  }
}

bool Replay::Step(absl::FunctionRef<void(const Played&)> visit) {
  constexpr int64_t kNone = std::numeric_limits<int64_t>::max();
  int64_t next = kNone;
  for (const auto& samples : unplayed_) {
    if (!samples.empty()) next = std::min<int64_t>(next, samples.front().time_ms);
  }
  if (next == kNone) return false;
  time_ms_ = next;
  for (size_t i = 0; i < unplayed_.size(); ++i) {
    const usage::ContainerTrace& container = trace_.containers[i];
    auto& samples = unplayed_[i];
    for (; !samples.empty() && samples.front().time_ms == next; samples = samples.subspan(1)) {
      const usage::Sample& sample = samples.front();
      visit({i, sample,
             feeder_.Add(next, trace_.pods[container.OriginOf(sample).pod], container.name,
                         sample.usage)});
    }
  }
  feeder_.EndStep();
  return true;
}

}  // namespace vpa::backtest
