#include "backtest/proposal.h"

#include <algorithm>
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

bool IsInjected(std::string_view container) {
  constexpr std::string_view kNames[] = {"istio-proxy", "linkerd-proxy",    "queue-proxy", "daprd",
                                         "vault-agent", "consul-dataplane", "kuma-sidecar"};
  return std::ranges::count(kNames, container) > 0;
}

bool IsGuaranteed(const usage::WorkloadTrace& trace) {
  return std::ranges::all_of(trace.containers, [](const usage::ContainerTrace& container) {
    const usage::Origin& latest = container.OriginOf(container.samples.back());
    return IsInjected(container.name) ||
           (latest.request == latest.limit && std::ranges::min(latest.limit) > 0);
  });
}

ContainerProposal ProposalFor(const usage::ContainerTrace& container,
                              engine::ContainerAdvice advice) {
  ContainerProposal own = {.name = container.name,
                           .init = container.init,
                           .injected = IsInjected(container.name),
                           .first_sample = absl::FromUnixMillis(container.samples.front().time_ms),
                           .last_sample = absl::FromUnixMillis(container.samples.back().time_ms)};
  for (const usage::Sample& sample : container.samples) {
    own.oom_kills += sample.observed.oom_kills;
    const usage::Origin& origin = container.OriginOf(sample);
    if (origin.request == usage::kNoReading && origin.limit == usage::kNoReading) continue;
    own.request = origin.request;
    own.limit = origin.limit;
  }
  for (const model::Resource resource : model::kResources) {
    std::optional<engine::ResourceAdvice>& result = advice.resources[resource];
    if (result && !result->measured) result.reset();
    if (!result) continue;
    own.guards[resource] = result->guard.step;
    const model::Amount limit = model::ToUsage(own.limit)[resource];
    const model::Amount needed = std::max(result->higher_limit, AmountOf(resource, result->target));
    if (limit > 0 && needed > limit) own.higher_limit[resource] = needed;
  }
  own.advice = Values::Of(advice);
  return own;
}

}  // namespace

Proposal Propose(const usage::WorkloadTrace& trace, const engine::Options& options,
                 engine::Settings settings) {
  const bool guaranteed = IsGuaranteed(trace);
  settings.for_person = true;
  settings.limits_stay = !guaranteed;
  for (engine::ContainerPolicy& policy : settings.containers) policy.limits_follow = true;
  engine::Workload workload(options);
  workload.Configure(WithSidecars(trace, std::move(settings)));
  Replay replay(trace, workload);
  workload.SetScaling({trace.hpa});
  while (replay.Step([](Played&) {}, [](const Played&) {})) {
  }
  // Remembered, so that the outlook knows where the steps lead.
  workload.MarkChanged();
  const engine::Advice advice = workload.UpdateAdvice().value_or(engine::Advice());

  Proposal proposal = {trace.ns, trace.name, KindOf(trace)};
  for (const usage::ContainerTrace& container : trace.containers) {
    const engine::ContainerAdvice* found = advice.Find(container.name);
    const int64_t silent_ms = replay.time_ms() - container.samples.back().time_ms;
    if (found == nullptr || absl::Milliseconds(silent_ms) > absl::Hours(1)) continue;
    proposal.containers.emplace_back(ProposalFor(container, *found)).short_history =
        std::ranges::any_of(advice.warnings, [&](const engine::Warning& warning) {
          return warning.kind == engine::Warning::kShortHistory &&
                 warning.container == container.name;
        });
  }
  engine::Targets targets;
  for (const ContainerProposal& container : proposal.containers)
    targets[container.name] = container.advice.target;
  proposal.guaranteed = guaranteed;
  proposal.hpa = trace.hpa;
  proposal.outlook = workload.LookAhead(targets, hpa::kUsualStartUp);
  return proposal;
}

}  // namespace vpa::backtest
