#include "backtest/replay.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "usage/pod_catalog.h"

namespace vpa::backtest {
namespace {

std::string KindOf(const usage::WorkloadTrace& trace) {
  if (!trace.kind.empty()) return trace.kind;
  for (const std::string& pod : trace.pods) {
    const std::optional<usage::Owner> owner = usage::GuessOwner(pod);
    if (owner && !owner->kind.empty()) return owner->kind;
  }
  return "";
}

}  // namespace

Replay::Replay(const usage::WorkloadTrace& trace, const engine::Options& options,
               engine::Settings settings)
    : trace_(trace), workload_(options) {
  for (const usage::ContainerTrace& container : trace.containers) {
    unplayed_.emplace_back(container.samples);
    if (container.init) settings.sidecars.push_back(container.name);
  }
  workload_.Configure(std::move(settings));
}

bool Replay::Step(absl::FunctionRef<void(const Played&)> visit) {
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
      const usage::Sample& sample = samples.front();
      const absl::Duration covered = workload_.ObservePast(
          trace_.pods[container.OriginOf(sample).pod], container.name, time, sample.observed);
      visit({i, sample, absl::ToInt64Milliseconds(covered)});
    }
  }
  workload_.TickPast();
  return true;
}

Proposal Propose(const usage::WorkloadTrace& trace, const engine::Options& options,
                 engine::Settings settings) {
  Replay replay(trace, options, std::move(settings));
  while (replay.Step([](const Played&) {})) {
  }
  const engine::Advice advice = replay.Advise();

  Proposal proposal = {trace.ns, trace.name, KindOf(trace)};
  for (const usage::ContainerTrace& container : trace.containers) {
    const absl::Time last = absl::FromUnixMillis(container.samples.back().time_ms);
    const engine::ContainerAdvice* found = advice.Find(container.name);
    if (found == nullptr || absl::FromUnixMillis(replay.time_ms()) - last > absl::Hours(1))
      continue;
    engine::ContainerAdvice measured = *found;
    for (std::optional<engine::ResourceAdvice>& own : measured.resources) {
      if (own && !own->measured) own.reset();
    }
    ContainerProposal& own =
        proposal.containers.emplace_back(container.name, container.init, Values::Of(measured));
    own.first_sample = absl::FromUnixMillis(container.samples.front().time_ms);
    own.last_sample = last;
    for (const usage::Sample& sample : container.samples) {
      const usage::Reading& request = container.OriginOf(sample).request;
      if (request != usage::kNoReading) own.request = request;
    }
  }
  return proposal;
}

}  // namespace vpa::backtest
