#include "engine/advise.h"

#include <algorithm>
#include <vector>

#include "engine/guards/hpa.h"
#include "engine/guards/safety.h"
#include "model/history_set.h"
#include "model/pod.h"
#include "policy/policy.h"

namespace vpa::engine {
namespace {

using guards::Draft;
using guards::Sizing;
using model::History;
using model::kResources;
using model::Resource;

// The flags and one workload's settings, resolved for each of its containers.
class Resolved {
 public:
  Resolved(Histories histories, const Options& options, const Settings& settings)
      : options_(options),
        settings_(settings),
        policy_(policy::Get(settings.KindUnder(options))),
        inputs_{.options = options.policy,
                .settings = settings.policy,
                .risk = settings.RiskUnder(options),
                .lasting = settings.update_mode == UpdateMode::kOff ||
                           settings.update_mode == UpdateMode::kInitial,
                .guarded = settings.GuardedUnder(options)} {
    const size_t sharers = std::ranges::count_if(histories, [&](const auto& history) {
      return IsAdvised(*history) && SharesFloor(*history);
    });
    for (const Resource resource : kResources) {
      floor_[resource] = guards::FloorShare(resource, options, std::max<size_t>(sharers, 1));
    }
  }

  const policy::Policy& policy() const { return policy_; }
  const policy::Inputs& inputs() const { return inputs_; }
  bool IsAdvised(const History& history) const {
    // An HPA counts a native sidecar, so it is followed even where it is not sized.
    const bool only_counted = history.demand() != nullptr &&
                              history.demand()->record().approach.sidecar != 0 &&
                              !settings_.SizesSidecarsUnder(options_);
    return !history.retired() && !settings_.For(history.name()).off && !only_counted;
  }
  model::Usage FloorOf(const History& history) const {
    return SharesFloor(history) ? floor_ : model::Usage();
  }

  // The policy's forecast, ready for the safety guards.
  Draft DraftOf(const History& history, const model::PodSize& pod) const {
    const ContainerPolicy& own = settings_.For(history.name());
    const policy::Forecast forecast = policy_.Predict(history, inputs_);
    Draft draft = {*forecast.evidence, own.limits_follow && !settings_.limits_stay};
    policy::Memo& memo = draft.evidence.memo;
    if (const model::Size* size = pod.Find(history.name())) memo.size = *size;
    if (memo.given_memory == 0) memo.given_memory = memo.size.request[model::kMemory];
    for (const Resource resource : kResources) {
      if (!own.controlled[resource]) continue;
      Sizing& sizing = draft.resources[resource].emplace(Sizing::Of(forecast.estimates[resource]));
      sizing.floor = FloorOf(history)[resource];
      if (const auto& min = own.min_allowed[resource]) {
        sizing.floor = std::max(sizing.floor, AmountOf(resource, *min));
      }
      if (const kube::Quantity max = guards::MaxFor(own, resource, options_); !max.IsZero()) {
        sizing.ceiling = AmountOf(resource, max);
      }
      if (memo.hold.inherited) {
        const policy::Inputs plain = {options_.policy, settings_.policy};
        sizing.classic = policy::Classic().Predict(history, plain).estimates[resource];
      }
    }
    return draft;
  }

  guards::ResizeInputs ResizeInputsFor(const History& history) const {
    const auto pods = history.set().pods();
    const auto first =
        static_cast<uint64_t>(history.aggregate().first_sample.time_since_epoch().count());
    return {
        options_.policy.adaptive, settings_.InPlace(),
        static_cast<uint8_t>(1 + 2 * static_cast<int>(inputs_.risk) + (inputs_.lasting ? 1 : 0)),
        model::StableHash(pods.empty() ? history.name() : pods.front()->name(), first) >> 16};
  }

 private:
  bool SharesFloor(const History& history) const {
    return std::ranges::count(settings_.sidecars, history.name()) == 0 ||
           policy_.traits().sizes_sidecars;
  }

  const Options& options_;
  const Settings& settings_;
  const policy::Policy& policy_;
  const policy::Inputs inputs_;
  model::Usage floor_;
};

// One draft for each history that is advised on.
std::vector<Draft> RunSafetyGuards(Histories histories, const Resolved& resolved,
                                   const model::PodSize& pod, const hpa::Hpa* hpa,
                                   Remember remember) {
  std::vector<Draft> drafts;
  drafts.reserve(histories.size());
  for (const auto& history : histories) {
    if (!resolved.IsAdvised(*history)) continue;
    Draft& draft = drafts.emplace_back(resolved.DraftOf(*history, pod));
    if (hpa != nullptr) guards::SetAsideScaledCpu(*hpa, history->name(), draft);
    for (const auto guard : guards::kSafetyGuards) guard(draft);
  }
  if (resolved.policy().traits().always_guarded && !drafts.empty()) {
    guards::PlanResizes(resolved.ResizeInputsFor(*histories.front()), drafts);
  }
  auto draft = drafts.begin();
  for (const auto& history : histories) {
    if (remember == Remember::kNo || !resolved.IsAdvised(*history)) continue;
    *policy::MemoOf(*history) = draft++->evidence.memo;
  }
  return drafts;
}

ContainerAdvice& AddContainer(const History& history, Advice& advice) {
  ContainerAdvice& container = advice.containers.emplace_back(history.name());
  for (const model::KnownKill& kill : history.kills()) {
    if (kill.bumped_bytes > 0) container.last_kill = kill;
  }
  return container;
}

ResourceAdvice AdviceOf(const History& history, Resource resource, const Sizing& own,
                        model::Amount floor) {
  const kube::Quantity target = QuantityOf(resource, own.target);
  return {.lower = QuantityOf(resource, own.lower),
          .target = target,
          .upper = QuantityOf(resource, own.upper),
          .uncapped_target = target,
          .estimate = own.estimate,
          .floor = floor,
          .measured = !history.aggregate().histograms[resource].empty(),
          .decided_by = own.decided_by,
          .guard = own.guard,
          .higher_limit = own.higher_limit};
}

void AddDraft(const History& history, const Draft& draft, const model::Usage& floor,
              Advice& advice) {
  ContainerAdvice& container = AddContainer(history, advice);
  std::array<bool, 3> warnings = {};
  for (const Resource resource : kResources) {
    const std::optional<Sizing>& own = draft.resources[resource];
    if (!own) continue;
    container.resources[resource] = AdviceOf(history, resource, *own, floor[resource]);
    warnings[Warning::kShortHistory] |= draft.young();
    warnings[Warning::kGrowthCapped] |= own->estimate.IsGrowthCapped();
    warnings[Warning::kLimitTooLow] |= own->higher_limit > 0;
  }
  for (size_t kind = 0; kind < warnings.size(); ++kind) {
    if (warnings[kind])
      advice.warnings.push_back({static_cast<Warning::Kind>(kind), container.name});
  }
}

void AddUnguarded(const History& history, const Resolved& resolved, const Settings& settings,
                  Advice& advice) {
  const policy::Forecast forecast = resolved.policy().Predict(history, resolved.inputs());
  ContainerAdvice& container = AddContainer(history, advice);
  for (const Resource resource : kResources) {
    if (!settings.For(history.name()).controlled[resource]) continue;
    container.resources[resource] =
        AdviceOf(history, resource, Sizing::Of(forecast.estimates[resource]),
                 resolved.FloorOf(history)[resource]);
  }
}

}  // namespace

void PreparePolicy(Histories histories, const Options& options, const Settings& settings) {
  const Resolved resolved({}, options, settings);
  for (const auto& history : histories) resolved.policy().Prepare(*history, resolved.inputs());
}

Advice Advise(Histories histories, const guards::Inputs& inputs, Remember remember) {
  const Resolved resolved(histories, inputs.options, inputs.settings);
  const bool guarded = resolved.inputs().guarded;
  Advice advice = {.policy = inputs.settings.KindUnder(inputs.options)};
  if (resolved.policy().traits().uses_risk) advice.risk = resolved.inputs().risk;
  const auto& [hpa, unreadable] = inputs.context.scaling;
  const bool may_be_scaled =
      hpa || unreadable || (!histories.empty() && histories[0]->demand() != nullptr);
  const Present present = guarded || may_be_scaled ? Present::Of(histories) : Present();
  const std::vector<Draft> drafts =
      guarded ? RunSafetyGuards(histories, resolved, present.size, hpa.get(), remember)
              : std::vector<Draft>();
  advice.containers.reserve(histories.size());
  for (const auto& history : histories) {
    if (!resolved.IsAdvised(*history)) continue;
    if (guarded) {
      AddDraft(*history, drafts[advice.containers.size()], resolved.FloorOf(*history), advice);
    } else {
      AddUnguarded(*history, resolved, inputs.settings, advice);
    }
  }
  if (hpa) {
    guards::SizeForHpa(histories, inputs, present, remember == Remember::kYes, advice);
  } else if (may_be_scaled) {
    guards::KeepForUnknownHpa(histories, inputs, present, advice);
  }
  for (const guards::Guard& guard : guards::kGuards) {
    if (guard.apply != nullptr) guard.apply(inputs, advice);
  }
  return advice;
}

void Settle(Histories histories, const guards::Inputs& inputs) {
  RunSafetyGuards(histories, Resolved(histories, inputs.options, inputs.settings),
                  Present::Of(histories).size, inputs.context.scaling.hpa.get(), Remember::kYes);
}

Advice Review(Histories histories, const guards::Inputs& inputs, const Targets& targets,
              bool sized_for_hpa) {
  Settings settings = inputs.settings;
  settings.for_person = true;
  const Resolved resolved(histories, inputs.options, settings);
  const Present present = Present::Of(histories);
  const hpa::Hpa* const hpa = inputs.context.scaling.hpa.get();
  Advice advice = {.policy = settings.KindUnder(inputs.options)};
  for (const auto& history : histories) {
    const auto published = targets.find(history->name());
    if (published == targets.end()) continue;
    Draft draft = resolved.DraftOf(*history, present.size);
    if (history->empty()) draft.evidence.minutes = INT32_MAX;
    for (const Resource resource : kResources) {
      const model::Amount target = published->second[resource];
      draft.resources[resource].reset();
      if (target < 0) continue;
      draft.resources[resource] = Sizing::Of({target, target, target, 0, /*usage=*/target});
    }
    if (hpa != nullptr && hpa->TargetFor(history->name(), model::kCpu) > 0)
      draft.evidence.cpu.busy = 0;
    if (hpa != nullptr && !sized_for_hpa)
      guards::RespectHpa(*hpa, history->name(), present.pods, draft);
    for (const auto guard : guards::kSafetyGuards) guard(draft);
    // Such a policy has been through them, and its targets may stand a little off what they ask.
    for (const Resource resource : kResources) {
      std::optional<Sizing>& own = draft.resources[resource];
      const model::Amount target = published->second[resource];
      if (own && resolved.policy().traits().always_guarded && target >= own->least) {
        own->target = target;
        own->decided_by = Step::kEstimate;
      }
    }
    AddDraft(*history, draft, {}, advice);
  }
  guards::FitQuotas(inputs, advice);
  return advice;
}

}  // namespace vpa::engine
