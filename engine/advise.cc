#include "engine/advise.h"

#include <algorithm>

#include "policy/policy.h"

namespace vpa::engine {
namespace {

using model::kResources;
using model::Resource;

// The flags and one workload's settings, resolved for each of its containers.
class Resolved {
 public:
  Resolved(Histories histories, const Options& options, const Settings& settings)
      : options_(options), settings_(settings), policy_(policy::Get(settings.KindUnder(options))) {
    const size_t sharers = std::ranges::count_if(histories, [&](const auto& history) {
      return IsAdvised(*history) && SharesFloor(*history);
    });
    for (const Resource resource : kResources) {
      floor_[resource] = guards::FloorShare(resource, options, std::max<size_t>(sharers, 1));
    }
  }

  const policy::Policy& policy() const { return policy_; }
  policy::Risk risk() const { return settings_.policy.risk.value_or(options_.policy.risk); }
  bool IsAdvised(const model::History& history) const {
    return !history.retired() && !settings_.For(history.name()).off;
  }
  model::Usage FloorOf(const model::History& history) const {
    return SharesFloor(history) ? floor_ : model::Usage();
  }

  policy::Inputs InputsFor(const model::History& history) const {
    const ContainerPolicy& own = settings_.For(history.name());
    policy::Inputs inputs = {.options = options_.policy,
                             .settings = settings_.policy,
                             .risk = risk(),
                             .in_place = settings_.update_mode >= UpdateMode::kInPlaceOrRecreate,
                             .least = FloorOf(history),
                             .controlled = own.controlled};
    for (const Resource resource : kResources) {
      if (const auto& min = own.min_allowed[resource]) {
        inputs.least[resource] = std::max(inputs.least[resource], AmountOf(resource, *min));
      }
      if (const kube::Quantity max = guards::MaxFor(own, resource, options_); !max.IsZero()) {
        inputs.most[resource] = AmountOf(resource, max);
      }
    }
    return inputs;
  }

 private:
  bool SharesFloor(const model::History& history) const {
    return std::ranges::count(settings_.sidecars, history.name()) == 0 ||
           policy_.traits().sizes_sidecars;
  }

  const Options& options_;
  const Settings& settings_;
  const policy::Policy& policy_;
  model::Usage floor_;
};

void AddForecast(const model::History& history, const Resolved& resolved, Advice& advice) {
  const policy::Inputs inputs = resolved.InputsFor(history);
  const model::PerResource<policy::Estimate> estimates =
      resolved.policy().Forecast(history, inputs);
  ContainerAdvice& container = advice.containers.emplace_back(history.name());
  for (const model::KnownKill& kill : history.kills()) {
    if (kill.bumped_bytes > 0) container.last_kill = kill;
  }
  bool young = false;
  bool growth_capped = false;
  for (const Resource resource : kResources) {
    if (!inputs.controlled[resource]) continue;
    const policy::Estimate& estimate = estimates[resource];
    const kube::Quantity target = QuantityOf(resource, estimate.target);
    container.resources[resource] = {.lower = QuantityOf(resource, estimate.lower),
                                     .target = target,
                                     .upper = QuantityOf(resource, estimate.upper),
                                     .uncapped_target = target,
                                     .estimate = estimate,
                                     .floor = resolved.FloorOf(history)[resource],
                                     .measured = !history.aggregate().histograms[resource].empty()};
    young |= estimate.IsYoung();
    growth_capped |= estimate.IsGrowthCapped();
  }
  if (young) advice.warnings.push_back({Warning::kShortHistory, container.name});
  if (growth_capped) advice.warnings.push_back({Warning::kGrowthCapped, container.name});
}

}  // namespace

void PreparePolicy(Histories histories, const Options& options, const Settings& settings) {
  const Resolved resolved(histories, options, settings);
  for (const auto& history : histories) {
    resolved.policy().Prepare(*history, resolved.InputsFor(*history));
  }
}

Advice Advise(Histories histories, const guards::Inputs& inputs) {
  const Resolved resolved(histories, inputs.options, inputs.settings);
  Advice advice = {.policy = inputs.settings.KindUnder(inputs.options)};
  if (resolved.policy().traits().uses_risk) advice.risk = resolved.risk();
  advice.containers.reserve(histories.size());
  for (const auto& history : histories) {
    if (resolved.IsAdvised(*history)) AddForecast(*history, resolved, advice);
  }
  for (const guards::Guard& guard : guards::kGuards) {
    if (guard.apply != nullptr) guard.apply(inputs, advice);
  }
  return advice;
}

}  // namespace vpa::engine
