#include "plan/decide.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "engine/guards/guards.h"
#include "engine/guards/safety.h"

namespace vpa::plan {
namespace {

using engine::Step;
using model::Amount;
using model::kCpu;
using model::kMemory;
using model::kMissing;
using model::kResources;
using model::Resource;

// Running pods whose history ends this long ago are not the ones that it tells of.
constexpr absl::Duration kStale = absl::Hours(24);
constexpr double kNotableThrottling = 0.25;
// Of the request. Such a pod is the first that a full node evicts.
constexpr double kNotableOverrun = 1.1;
// Of a CPU limit over the highest sample, or over the request of a pod that is to stay Burstable.
constexpr double kBurst = 1.25;
// Under less, a start that no sample shows may take too long for its probes.
constexpr Amount kLeastCpuLimit = 250;

// By Part and resource, the pod annotations that size a mesh's proxy.
constexpr struct {
  std::string_view container;
  std::array<model::PerResource<std::string_view>, 2> keys;
} kProxies[] = {
    {"istio-proxy",
     {{{"sidecar.istio.io/proxyCPU", "sidecar.istio.io/proxyMemory"},
       {"sidecar.istio.io/proxyCPULimit", "sidecar.istio.io/proxyMemoryLimit"}}}},
    {"linkerd-proxy",
     {{{"config.linkerd.io/proxy-cpu-request", "config.linkerd.io/proxy-memory-request"},
       {"config.linkerd.io/proxy-cpu-limit", "config.linkerd.io/proxy-memory-limit"}}}}};

Amount OrMissing(Amount amount) { return amount > 0 ? amount : kMissing; }

Resources ResourcesOf(const model::Size& size) {
  return {{{OrMissing(size.request[kCpu]), OrMissing(size.request[kMemory])},
           {OrMissing(size.limit[kCpu]), OrMissing(size.limit[kMemory])}}};
}

void AddOnce(std::vector<std::string>& texts, std::string_view text) {
  if (!text.empty() && std::ranges::count(texts, text) == 0) texts.emplace_back(text);
}

// The limits too, since Istio drops its default ones for a pod that sets a request.
void Annotate(Container& container) {
  for (const auto& [name, keys] : kProxies) {
    if (name != container.name || !container.changes()) continue;
    for (const Part part : kParts) {
      for (const Resource resource : kResources) {
        const Amount amount = container.after[part][resource];
        if (amount > 0)
          container.annotations.emplace(keys[part][resource], Spell(resource, amount));
      }
    }
  }
}

class Decider {
 public:
  Decider(const Subject& subject, const LimitRange& range, const History& history,
          const Options& options, engine::Workload& sized)
      : subject_(subject),
        range_(range),
        history_(history),
        options_(options),
        sized_(sized),
        workload_{.ns = subject.ns,
                  .kind = subject.kind,
                  .name = subject.name,
                  .labels = subject.labels,
                  .vpa = subject.vpa,
                  .change = subject.object} {
    for (const Subject::Container& own : subject.containers) {
      const Resources present = ResourcesOf(own.size);
      workload_.containers.push_back(
          {own.spec.name, own.injected, present, present, present[kRequests]});
    }
    guaranteed_ = QosOf(subject, workload_.containers, &Container::before) == Qos::kGuaranteed;
    if (history.first <= history.last) workload_.history = history.last - history.first;
  }

  Workload Run(absl::Time now) && {
    NoteRisks();
    const bool comes_and_goes = subject_.kind == "CronJob" || subject_.hpa;
    if (subject_.replicas == 0 && subject_.pods == 0 && !comes_and_goes) {
      workload_.reasons.emplace_back("It is scaled to zero.");
    } else if (subject_.suspended) {
      workload_.reasons.emplace_back("It is suspended.");
    } else if (history_.first > history_.last && subject_.kills.empty()) {
      Wait("There is no history of its usage.");
    } else if (subject_.pods > 0 && subject_.kind != "CronJob" && subject_.kills.empty() &&
               now - history_.last > kStale) {
      Wait(absl::StrCat("Its history ends ", ShowSpan(now - history_.last), " ago."));
    } else {
      Size(now);
    }
    CountReplicas(now);
    return std::move(workload_);
  }

 private:
  void Wait(std::string reason) {
    workload_.status = Status::kWait;
    workload_.reasons.push_back(std::move(reason));
  }

  History::Container FactsOf(std::string_view container) const {
    const auto found = history_.containers.find(container);
    return found != history_.containers.end() ? found->second : History::Container();
  }

  int64_t KillsInStatuses(std::string_view container) const {
    return std::ranges::count(subject_.kills, container, &recommender::ReportedKill::container);
  }

  void NoteRisks() {
    int64_t kills = 0;
    double throttled = 0;
    bool overruns = false;
    for (Container& container : workload_.containers) {
      History::Container facts = FactsOf(container.name);
      kills += std::max(facts.oom_kills, KillsInStatuses(container.name));
      throttled = std::max(throttled, facts.throttled);
      const Amount request = container.before[kRequests][kMemory];
      overruns |= !container.injected && request > 0 &&
                  facts.day_peak > engine::guards::Times(request, kNotableOverrun);
      container.timeline = std::move(facts.timeline);
    }
    if (kills > 0) workload_.risks.push_back(Count(kills, "OOM kill"));
    if (throttled >= kNotableThrottling)
      workload_.risks.push_back(absl::StrFormat("throttled %.0f%%", throttled * 100));
    if (overruns) workload_.risks.emplace_back("memory above its request");
    for (const Resource resource : kResources) {
      const auto lacks = [&](const Container& own) {
        return !own.injected && own.before[kRequests][resource] < 0;
      };
      if (subject_.has_pod_level_resources || std::ranges::none_of(workload_.containers, lacks))
        continue;
      workload_.risks.push_back(
          absl::StrCat("no ", resource == kCpu ? "CPU" : "memory", " request"));
    }
  }

  // By how much the limit is to pass the request; 0 if it stays.
  double LimitRatio(const Subject::Container& container, Resource resource) const {
    if (container.injected || (options_.limits == LimitRule::kNoCpu && resource == kCpu)) return 0;
    if (guaranteed_ || (options_.limits == LimitRule::kEqualMemory && resource == kMemory))
      return 1;
    return options_.limits == LimitRule::kRatio ? container.size.LimitRatio(resource) : 0;
  }

  // The guards then judge the size and the heap that are there now.
  void GiveTemplate(absl::Time now) {
    sized_.ForgetSampledPodsIf([](const engine::Pod&) { return true; });
    for (const Subject::Container& container : subject_.containers) {
      model::Size size = container.size;
      if (LimitRatio(container, kMemory) == 1) {
        size.request[kMemory] = size.limit[kMemory] =
            std::max(size.request[kMemory], size.limit[kMemory]);
      }
      engine::Pod& pod = sized_.Observe("the template", container.spec.name);
      pod.SetSize(container.spec.name, size);
      for (auto [name, kill, ran_for] : subject_.kills) {
        if (name != container.spec.name || FactsOf(name).oom_kills > 0) continue;
        // This pod has no samples to tell that by.
        kill.at_start = kill.at_start.value_or(!history_.containers.contains(name));
        pod.AddKill(name, kill, now);
      }
    }
  }

  void Size(absl::Time now) {
    GiveTemplate(now);
    engine::Settings settings = sized_.settings();
    sized_.MarkChanged();
    const engine::Advice if_limits_stay = sized_.UpdateAdvice().value_or(engine::Advice());
    settings.limits_stay = false;
    const engine::Advice if_limits_follow = sized_.Preview(settings);

    bool young = false;
    for (size_t i = 0; i < subject_.containers.size(); ++i) {
      const Subject::Container& own = subject_.containers[i];
      const bool short_history =
          std::ranges::any_of(if_limits_stay.warnings, [&](const engine::Warning& warning) {
            return warning.kind == engine::Warning::kShortHistory &&
                   warning.container == own.spec.name;
          });
      young |= short_history && !own.injected;
      for (const Resource resource : kResources) {
        const engine::ContainerAdvice* advice =
            (LimitRatio(own, resource) > 0 ? if_limits_follow : if_limits_stay).Find(own.spec.name);
        if (advice == nullptr || !advice->resources[resource]) continue;
        SizeResource(own, resource, *advice->resources[resource], short_history,
                     workload_.containers[i]);
      }
      Annotate(workload_.containers[i]);
    }
    KeepBurstable();
    WriteChange();
    if (if_limits_stay.scaling == Step::kHpaMax) workload_.risks.emplace_back("near maxReplicas");
    if (!workload_.change.containers.empty()) {
      workload_.status = Status::kSafe;
    } else if (young) {
      Wait("It needs a day of history.");
    } else if (has_untried_size_) {
      Wait("Its pods have not had the template's requests for a day yet.");
    } else if (if_limits_stay.scaling == Step::kHpaWait) {
      Wait("It has an HPA, and needs a day of the demand over all its pods.");
    }
  }

  // Whether pods had another request in the last day. A VPA's pods always may.
  bool IsUntried(const Subject::Container& own, const History::Container& facts,
                 Resource resource) const {
    if (own.injected ||
        (!subject_.vpa.empty() && subject_.settings.update_mode != engine::UpdateMode::kOff))
      return false;
    const Amount present = own.size.request[resource];
    return std::ranges::any_of(facts.requests, [&](const model::Usage& had) {
      return had[resource] >= 0 && std::abs(had[resource] - present) > present / 100;
    });
  }

  void SizeResource(const Subject::Container& own, Resource resource,
                    const engine::ResourceAdvice& advice, bool young, Container& container) {
    const auto sharers =
        std::ranges::count(subject_.containers, false, &Subject::Container::injected);
    const History::Container facts = FactsOf(own.spec.name);
    // One that keeps dying, or waits for CPU, does less than its work.
    const bool hampered = facts.oom_kills > 0 || KillsInStatuses(own.spec.name) > 0 ||
                          (resource == kCpu && facts.throttled >= kNotableThrottling);
    const bool is_untried = IsUntried(own, facts, resource);
    has_untried_size_ |=
        is_untried && AmountOf(resource, advice.target) < own.size.request[resource];
    const ResizeInputs inputs = {
        .resource = resource,
        .present = {own.size.request[resource], own.size.limit[resource]},
        .limit_ratio = LimitRatio(own, resource),
        .drops_limit = options_.limits == LimitRule::kNoCpu && resource == kCpu && !own.injected,
        .floor = own.injected ? 0 : options_.pod_floor[resource] / sharers,
        .max_step = options_.max_step,
        .young = young,
        .may_cut = !hampered && !is_untried,
        .least_limit = resource == kCpu
                           ? std::max(engine::guards::Times(facts.cpu_peak, kBurst), kLeastCpuLimit)
                           : 0,
        .range = range_};
    const auto [next, goal, is_starved] = Resize(inputs, advice);
    container.after[kRequests][resource] = OrMissing(next.request);
    container.after[kLimits][resource] = OrMissing(next.limit);
    container.goal[resource] = OrMissing(goal);
    if (const model::Demand* demand = sized_.Find(own.spec.name)->demand()) {
      const model::Approach& approach = demand->record().approach;
      if (next != inputs.present && approach.goal[resource] != approach.target[resource]) {
        container.goal[resource] = RoundUp(resource, approach.goal[resource]);
      }
    }
    if (young && next == inputs.present) return;
    // A CPU limit that merely keeps its headroom needs no note.
    if (advice.guard.step != Step::kCpuLimit || next.request >= inputs.present.request) {
      AddOnce(container.notes, engine::guards::Of(advice.guard.step).label);
    }
    if (own.injected) return;
    if (is_starved && resource == kCpu && facts.throttled < kNotableThrottling)
      AddOnce(workload_.risks, "at its CPU limit");
    if (advice.guard.step == Step::kGrowthCap) {
      AddOnce(workload_.reasons,
              "Its kills call for more than memory may grow in a day; look for a leak.");
    }
    const bool lowers_limit =
        next.limit > 0 && (inputs.present.limit == 0 || next.limit < inputs.present.limit);
    if (lowers_limit && resource == kMemory && !history_.shows_kills) {
      AddOnce(workload_.reasons,
              "It lowers a memory limit, and past OOM kills cannot be seen without "
              "kube-state-metrics.");
    }
    if (next.limit > 0 && inputs.present.limit == 0) {
      AddOnce(workload_.reasons,
              "It sets a memory limit where there was none, and passing that kills.");
    }
  }

  void KeepBurstable() {
    if (guaranteed_ || options_.limits == LimitRule::kEqualMemory ||
        QosOf(subject_, workload_.containers, &Container::after) != Qos::kGuaranteed) {
      return;
    }
    Amount& limit =
        std::ranges::find_if(workload_.containers, &Container::changes)->after[kLimits][kCpu];
    limit = RoundUp(kCpu, engine::guards::Times(limit, kBurst));
  }

  // A default may follow what is written, so where either part changes both are spelt out.
  void WriteChange() {
    for (size_t i = 0; i < subject_.containers.size(); ++i) {
      const Container& container = workload_.containers[i];
      if (container.injected || !container.changes()) continue;
      ContainerChange& change =
          workload_.change.containers.emplace_back(subject_.containers[i].spec);
      for (const Resource resource : kResources) {
        const auto moves = [&](Part part) {
          return container.after[part][resource] != container.before[part][resource];
        };
        if (moves(kLimits)) change.after[kLimits][resource] = container.after[kLimits][resource];
        if (moves(kLimits) || moves(kRequests))
          change.after[kRequests][resource] = container.after[kRequests][resource];
      }
      if (change.after == change.before) workload_.change.containers.pop_back();
    }
  }

  void CountReplicas(absl::Time now) {
    workload_.replicas = subject_.replicas;
    workload_.most_replicas = history_.most_pods;
    if (subject_.kind == "CronJob" || (subject_.hpa && subject_.replicas == 0)) {
      workload_.replicas =
          history_.first < now ? absl::FDivDuration(history_.pod_time, now - history_.first) : 0;
    }
    workload_.replicas_after = workload_.replicas;
    if (subject_.hpa) ReactToHpa(now);
    for (const Container& container : workload_.containers) {
      for (const Resource resource : kResources) {
        const auto units = [&](const Resources& own) {
          return model::InUnits(resource, std::max<Amount>(own[kRequests][resource], 0));
        };
        workload_.requested[resource] += units(container.before) * workload_.replicas;
        workload_.planned[resource] +=
            units(container.injected ? container.before : container.after) *
            workload_.replicas_after;
      }
    }
  }

  void ReactToHpa(absl::Time now) {
    engine::Targets targets;
    for (const Container& container : workload_.containers) {
      if (!container.injected) targets[container.name] = container.after[kRequests];
    }
    const overview::Scaling& scaling = workload_.scaling.emplace(
        overview::Scaling{.hpa = subject_.hpa,
                          .sized = true,
                          .outlook = sized_.LookAhead(targets, subject_.start_up)});
    if (!scaling.outlook) return;
    // The time at zero counts too.
    const bool has_pod_time = history_.pod_time > absl::ZeroDuration() && history_.first < now;
    const double recorded = has_pod_time
                                ? absl::FDivDuration(history_.pod_time, now - history_.first)
                                : scaling.outlook->today.mean;
    workload_.replicas =
        std::min(scaling.outlook->today.mean, recorded < subject_.hpa->min ? recorded : HUGE_VAL);
    // Even with no change, the template may differ from the last pods of an old history.
    workload_.replicas_after =
        workload_.change.containers.empty()
            ? workload_.replicas
            : workload_.replicas * scaling.outlook->next.mean / scaling.outlook->today.mean;
  }

  const Subject& subject_;
  const LimitRange& range_;
  const History& history_;
  const Options& options_;
  engine::Workload& sized_;
  Workload workload_;
  bool guaranteed_ = false;
  bool has_untried_size_ = false;  // and a cut waits for that
};

}  // namespace

void Options::TakeFloors(engine::Options& engine) {
  for (const Resource resource : kResources)
    pod_floor[resource] = engine::guards::FloorShare(resource, engine, 1);
  engine.pod_min_millicores = engine.pod_min_memory_mib = 0;
}

Qos QosOf(const Subject& subject, std::span<const Container> containers,
          Resources Container::* which) {
  bool guaranteed = subject.init_guaranteed;
  bool any = subject.init_has_resources;
  for (const Container& container : containers) {
    if (container.injected) continue;
    const auto& [requests, limits] = container.*which;
    guaranteed &= requests == limits && std::ranges::min(limits) > 0;
    any |= container.*which != kNoResources;
  }
  if (!any) return Qos::kBestEffort;
  return guaranteed ? Qos::kGuaranteed : Qos::kBurstable;
}

Workload Decide(const Subject& subject, const LimitRange& range, const History& history,
                const Options& options, absl::Time now, engine::Workload& sized) {
  return Decider(subject, range, history, options, sized).Run(now);
}

}  // namespace vpa::plan
