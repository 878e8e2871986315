// The arithmetic keeps upstream's order of operations and truncations.
#include "policy/recommend.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "absl/strings/str_format.h"
#include "policy/adaptive/learner.h"
#include "policy/fit.h"

namespace vpa::policy {
namespace {

using kube::Quantity;
using model::Amount;
using model::Resource;
using model::ToAmount;

const ContainerPolicy& PolicyFor(const Settings& settings, std::string_view container) {
  static const ContainerPolicy kDefault;
  const ContainerPolicy* policy = model::FindForContainer(settings.containers, container);
  return policy != nullptr ? *policy : kDefault;
}

Amount Floor(Resource resource, const Options& options, size_t containers) {
  const Amount pod = ToAmount(resource == model::kCpu ? options.pod_min_millicores * 0.001 * 1000.0
                                                      : options.pod_min_memory_mib * 1024 * 1024);
  return ToAmount(static_cast<double>(pod) * (1.0 / static_cast<double>(containers)));
}

Amount RoundUp(Amount amount, int64_t step) {
  if (step <= 1) return amount;
  return static_cast<Amount>(std::ceil(static_cast<double>(amount) / static_cast<double>(step))) *
         step;
}

// Two decimals of the largest unit that fits. This changes the value, not only its spelling.
Quantity Humanize(Amount bytes) {
  if (bytes < 1024) return QuantityOf(model::kMemory, bytes);
  constexpr std::string_view kUnits[] = {"Ki", "Mi", "Gi", "Ti"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < std::size(kUnits); ++unit) value /= 1024;
  return *Quantity::Parse(absl::StrFormat("%.2f%s", value, kUnits[unit]));
}

// Takes one value from the estimate to its final form.
struct Shaper {
  Resource resource;
  const Options& options;
  Amount floor;
  bool whole_cores;
  std::optional<Quantity> min;
  std::optional<Quantity> max;

  Quantity Uncapped(Amount amount, Step& decided_by) const {
    if (amount < floor) {
      amount = floor;
      decided_by = Step::kFloor;
    }
    const Amount rounded = RoundUp(amount, options.round_to[resource]);
    Quantity value = resource == model::kMemory && options.humanize_memory
                         ? Humanize(rounded)
                         : QuantityOf(resource, rounded);
    if (value != QuantityOf(resource, amount)) decided_by = Step::kRounding;
    if (whole_cores && rounded % 1000 != 0) {
      value = Quantity::FromUnits(value.Units());
      decided_by = Step::kWholeCores;
    }
    return value;
  }

  Quantity Capped(Quantity value, Step& decided_by) const {
    if (min && !min->IsZero() && value < *min) {
      value = *min;
      decided_by = Step::kMinAllowed;
    }
    if (max && !max->IsZero() && value > *max) {
      value = *max;
      decided_by = Step::kMaxAllowed;
    }
    return value;
  }

  ResourceRecommendation Shape(const Estimate& estimate) const {
    ResourceRecommendation result = {.estimate = estimate, .floor = floor};
    result.uncapped_target = Uncapped(estimate.target, result.decided_by);
    result.target = Capped(result.uncapped_target, result.decided_by);
    Step unused = Step::kEstimate;
    result.lower = Capped(Uncapped(estimate.lower, unused), unused);
    result.upper = Capped(Uncapped(estimate.upper, unused), unused);
    return result;
  }
};

bool IsRecommended(const model::History& history, const Settings& settings) {
  return !history.retired() && !PolicyFor(settings, history.name()).off;
}

const std::optional<Quantity>& MaxAllowed(const ContainerPolicy& policy, Resource resource,
                                          const Options& options) {
  return (policy.max_allowed[resource] ? policy.max_allowed : options.max_allowed)[resource];
}

ClassicOptions ClassicFor(const Settings& settings, const Options& options,
                          std::string_view container) {
  ClassicOptions classic = options.classic;
  if (settings.classic.empty()) return classic;
  for (const auto& [name, percentile, resource, value] : settings.classic) {
    if (!name.empty() && name != container) continue;
    (percentile != nullptr ? classic.resources[resource].*percentile : classic.margin) = value;
  }
  // With a target outside its own bounds, the updater would evict for ever.
  for (ClassicOptions::Resource& own : classic.resources) {
    own.lower_percentile = std::min(own.lower_percentile, own.target_percentile);
    own.upper_percentile = std::max(own.upper_percentile, own.target_percentile);
  }
  return classic;
}

model::PerResource<Estimate> EstimateBoth(const model::Aggregate& aggregate,
                                          const ClassicOptions& options) {
  return {EstimateClassic(aggregate, model::kCpu, options),
          EstimateClassic(aggregate, model::kMemory, options)};
}

adaptive::Terms TermsFor(const ContainerPolicy& policy, size_t containers, const Settings& settings,
                         const Options& options) {
  adaptive::Terms terms = {.risk = settings.risk.value_or(options.risk),
                           .in_place = settings.in_place};
  for (const Resource resource : model::kResources) {
    const auto amount = [&](const std::optional<Quantity>& limit) {
      return limit ? AmountOf(resource, *limit) : 0;
    };
    const Amount least =
        std::max(Floor(resource, options, containers), amount(policy.min_allowed[resource]));
    terms.least[resource] = adaptive::LevelOf(static_cast<double>(least));
    if (const Amount most = amount(MaxAllowed(policy, resource, options)); most > 0) {
      terms.most[resource] = adaptive::LevelOf(static_cast<double>(most));
    }
    if (!policy.controlled[resource]) terms.most[resource] = 0;
  }
  return terms;
}

// Only Prepare sets learners.
adaptive::Learner* LearnerOf(const model::History& history) {
  return static_cast<adaptive::Learner*>(history.learner());
}

model::PerResource<Estimate> EstimateAdaptive(const model::History& history,
                                              const adaptive::Terms& terms) {
  const auto both = [](const adaptive::Learner& learner) -> model::PerResource<Estimate> {
    return {learner.EstimateFor(model::kCpu), learner.EstimateFor(model::kMemory)};
  };
  const adaptive::Learner* own = LearnerOf(history);
  if (own != nullptr && own->terms() == terms) return both(*own);
  adaptive::Learner preview = own != nullptr ? *own : adaptive::Learner(terms);
  if (own == nullptr) preview.Absorb(history.dormant_learner(), history);
  preview.SetTerms(terms);
  return both(preview);
}

void SetLearners(model::Workload& workload, const Settings& settings, const Options& options) {
  const size_t containers =
      std::max<ptrdiff_t>(1, std::ranges::count_if(workload.histories(), [&](const auto& history) {
                            return IsRecommended(*history, settings);
                          }));
  for (const auto& history : workload.histories()) {
    const adaptive::Terms terms =
        TermsFor(PolicyFor(settings, history->name()), containers, settings, options);
    if (adaptive::Learner* learner = LearnerOf(*history)) {
      learner->SetTerms(terms);
    } else {
      history->SetLearner(std::make_unique<adaptive::Learner>(terms));
    }
  }
}

}  // namespace

void Prepare(model::Workload& workload, const Settings& settings, const Options& options) {
  if (PolicyOf(settings, options) == Policy::kClassic) {
    workload.OnAdded(nullptr);
    for (const auto& history : workload.histories()) history->RemoveLearner();
    return;
  }
  workload.OnAdded(
      [&settings, &options](model::Workload& own) { SetLearners(own, settings, options); });
  SetLearners(workload, settings, options);
}

Recommendation Recommend(const model::Workload& workload, const Settings& settings,
                         const Options& options) {
  Recommendation result;
  result.reserve(workload.histories().size());
  for (const auto& history : workload.histories()) {
    if (IsRecommended(*history, settings)) result.push_back({history.get()});
  }
  const bool classic = PolicyOf(settings, options) == Policy::kClassic;
  for (auto& [history, resources] : result) {
    const ContainerPolicy& policy = PolicyFor(settings, history->name());
    const bool whole_cores =
        options.allow_whole_cores && std::ranges::count(settings.whole_cores, history->name()) > 0;
    const model::PerResource<Estimate> estimates =
        classic ? EstimateBoth(history->aggregate(), ClassicFor(settings, options, history->name()))
                : EstimateAdaptive(*history, TermsFor(policy, result.size(), settings, options));
    for (const Resource resource : model::kResources) {
      if (!policy.controlled[resource]) continue;
      const Shaper shaper = {.resource = resource,
                             .options = options,
                             .floor = Floor(resource, options, result.size()),
                             .whole_cores = whole_cores && resource == model::kCpu,
                             .min = policy.min_allowed[resource],
                             .max = MaxAllowed(policy, resource, options)};
      resources[resource] = shaper.Shape(estimates[resource]);
    }
  }
  if (settings.room) FitInto(*settings.room, result);
  return result;
}

}  // namespace vpa::policy
