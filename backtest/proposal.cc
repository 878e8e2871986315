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

Proposal Propose(const usage::WorkloadTrace& trace, const model::Options& model,
                 const policy::Settings& settings, const policy::Options& policy) {
  std::vector<ContainerProposal> all(trace.containers.size());
  Replay replay(trace, model, settings, policy);
  const auto note = [&](const Played& played) {
    ContainerProposal& own = all[played.container];
    const usage::Reading& request =
        trace.containers[played.container].OriginOf(played.sample).request;
    if (request != usage::kNoReading) own.request = request;
    for (const model::Resource resource : model::kResources) {
      own.measured[resource] |= played.sample.usage[resource] != usage::kMissing;
    }
  };
  while (replay.Step(note)) {
  }

  Proposal proposal = {trace.ns, trace.name, KindOf(trace)};
  const absl::Time end = absl::FromUnixMillis(replay.time_ms());
  size_t i = 0;
  for (const policy::ContainerRecommendation& recommendation : replay.Recommend()) {
    while (trace.containers[i].name != recommendation.history->name()) ++i;
    const usage::ContainerTrace& container = trace.containers[i];
    ContainerProposal& own = all[i];
    own.name = container.name;
    own.init = container.init;
    own.advice = AdviceOf(recommendation);
    own.first_sample = absl::FromUnixMillis(container.samples.front().time_ms);
    own.last_sample = absl::FromUnixMillis(container.samples.back().time_ms);
    if (end - own.last_sample <= absl::Hours(1)) proposal.containers.push_back(own);
  }
  return proposal;
}

}  // namespace vpa::backtest
