#include "backtest/proposal.h"

#include <optional>

#include "backtest/replay.h"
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
