// The arithmetic keeps upstream's order of operations and truncations.
#include "policy/recommend.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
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

}  // namespace

void Prepare(model::Workload& /*workload*/, const Settings& /*settings*/,
             const Options& /*options*/) {
  // Classic needs only the histograms, which every history keeps.
}

Recommendation Recommend(const model::Workload& workload, const Settings& settings,
                         const Options& options) {
  Recommendation result;
  result.reserve(workload.histories().size());
  for (const auto& history : workload.histories()) {
    if (!history->retired() && !PolicyFor(settings, history->name()).off) {
      result.push_back({history.get()});
    }
  }
  for (auto& [history, resources] : result) {
    const ContainerPolicy& policy = PolicyFor(settings, history->name());
    const bool whole_cores =
        options.allow_whole_cores && std::ranges::count(settings.whole_cores, history->name()) > 0;
    for (const Resource resource : model::kResources) {
      if (!policy.controlled[resource]) continue;
      const Limits& max = policy.max_allowed[resource] ? policy.max_allowed : options.max_allowed;
      const Shaper shaper = {.resource = resource,
                             .options = options,
                             .floor = Floor(resource, options, result.size()),
                             .whole_cores = whole_cores && resource == model::kCpu,
                             .min = policy.min_allowed[resource],
                             .max = max[resource]};
      resources[resource] =
          shaper.Shape(EstimateClassic(history->aggregate(), resource, options.classic));
    }
  }
  if (settings.room) FitInto(*settings.room, result);
  return result;
}

}  // namespace vpa::policy
