#include "backtest/proposal.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

#include "backtest/replay.h"
#include "usage/pod_catalog.h"

namespace vpa::backtest {
namespace {

// A pod or a container that is silent for this long before the end of the trace has gone.
constexpr absl::Duration kGoneAfter = absl::Hours(1);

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

// kube-state-metrics may be down, or stop reporting a pod before cAdvisor does.
bool HasSize(const usage::Origin& origin) {
  return origin.request != usage::kNoReading || origin.limit != usage::kNoReading;
}

// The latest request and limit that are known.
usage::Origin LatestSize(const usage::ContainerTrace& container) {
  for (const usage::Sample& sample : std::views::reverse(container.samples)) {
    const usage::Origin& origin = container.OriginOf(sample);
    if (HasSize(origin)) return origin;
  }
  return {};
}

// By index into WorkloadTrace::pods: whether it was still running at the end of the trace.
std::vector<bool> LastPods(const usage::WorkloadTrace& trace) {
  int64_t end_ms = 0;
  for (const usage::ContainerTrace& container : trace.containers) {
    end_ms = std::max<int64_t>(end_ms, container.samples.back().time_ms);
  }
  std::vector<bool> last(trace.pods.size());
  for (const usage::ContainerTrace& container : trace.containers) {
    for (const usage::Sample& sample : std::views::reverse(container.samples)) {
      if (absl::Milliseconds(end_ms - sample.time_ms) > kGoneAfter) break;
      last[container.OriginOf(sample).pod] = true;
    }
  }
  return last;
}

// A container that only earlier pods had has left the template, and does not count. An init
// container does, since it may end before it is ever scraped.
bool IsGuaranteed(const usage::WorkloadTrace& trace) {
  const std::vector<bool> last_pods = LastPods(trace);
  const auto of_last_pod = [&](const usage::Origin& origin) { return last_pods[origin.pod]; };
  return std::ranges::all_of(trace.containers, [&](const usage::ContainerTrace& container) {
    const bool removed = !container.init && std::ranges::none_of(container.origins, of_last_pod);
    if (removed || IsInjected(container.name)) return true;
    const usage::Origin latest = LatestSize(container);
    return latest.request == latest.limit && std::ranges::min(latest.limit) > 0;
  });
}

ContainerProposal ProposalFor(const usage::ContainerTrace& container,
                              engine::ContainerAdvice advice) {
  const usage::Origin latest = LatestSize(container);
  ContainerProposal own = {.name = container.name,
                           .init = container.init,
                           .injected = IsInjected(container.name),
                           .request = latest.request,
                           .limit = latest.limit,
                           .first_sample = absl::FromUnixMillis(container.samples.front().time_ms),
                           .last_sample = absl::FromUnixMillis(container.samples.back().time_ms)};
  for (const usage::Sample& sample : container.samples) own.oom_kills += sample.observed.oom_kills;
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
  // A sample that tells no size must not leave the guards without one.
  std::vector<model::Size> known(trace.containers.size());
  const auto keep_size = [&](Played& played) {
    if (HasSize(played.origin)) known[played.container] = played.size;
    played.size = known[played.container];
  };
  while (replay.Step(keep_size, [](const Played&) {})) {
  }
  // Remembered, so that the outlook knows where the steps lead.
  workload.MarkChanged();
  const engine::Advice advice = workload.UpdateAdvice().value_or(engine::Advice());

  Proposal proposal = {trace.ns, trace.name, KindOf(trace)};
  for (const usage::ContainerTrace& container : trace.containers) {
    const engine::ContainerAdvice* found = advice.Find(container.name);
    const int64_t silent_ms = replay.time_ms() - container.samples.back().time_ms;
    if (found == nullptr || absl::Milliseconds(silent_ms) > kGoneAfter) continue;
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
