// Upstream's policy: a percentile, a margin, and bounds that narrow as history grows.
// The arithmetic keeps upstream's order of operations and truncations.
#include <algorithm>
#include <optional>

#include "policy/policy.h"

namespace vpa::policy {
namespace {

using model::Amount;
using model::ToAmount;

constexpr double kPeakMargin = 0.05;

double Confidence(const model::Aggregate& aggregate, absl::Duration interval) {
  if (aggregate.first_sample == kNever || aggregate.last_sample <= aggregate.first_sample) return 0;
  const auto nanos = static_cast<double>(absl::ToInt64Nanoseconds(interval));
  const auto span = static_cast<double>((aggregate.last_sample - aggregate.first_sample).count());
  return std::min(span / nanos, static_cast<double>(aggregate.sample_count) / (nanos / 60e9));
}

Amount Scale(Amount amount, double factor) {
  return ToAmount(static_cast<double>(amount) * factor);
}

Estimate EstimateClassic(const model::Aggregate& aggregate, model::Resource resource,
                         const ClassicOptions& options) {
  const ClassicOptions::Resource& own = options.resources[resource];
  const auto usage_at = [&](double percentile) {
    const std::optional<int> bucket = aggregate.histograms[resource].Percentile(percentile);
    return bucket ? model::BucketEnd(resource, *bucket) : 0;
  };
  const auto with_margin = [&](Amount usage) { return usage + Scale(usage, options.margin); };

  const Amount usage = usage_at(own.target_percentile);
  const double confidence = Confidence(aggregate, own.confidence_interval);
  // With no confidence these are infinite, which opens the bounds fully.
  const double widen = 1 + 1 / confidence;
  const double narrow = 1 + 0.001 / confidence;
  return {.lower = Scale(with_margin(usage_at(own.lower_percentile)), 1 / (narrow * narrow)),
          .target = with_margin(usage),
          .upper = Scale(with_margin(usage_at(own.upper_percentile)), widen),
          .percentile = own.target_percentile,
          .usage = usage,
          .margin = options.margin,
          .confidence = confidence};
}

ClassicOptions OptionsFor(std::string_view container, const Inputs& inputs) {
  ClassicOptions classic = inputs.options.classic;
  if (inputs.settings.classic.empty()) return classic;
  for (const auto& [name, percentile, resource, value] : inputs.settings.classic) {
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

class ClassicPolicy : public Policy {
 public:
  Traits traits() const override { return {.kill_is_peak = true}; }
  void Prepare(model::History& history, const Inputs& inputs) const override {
    inputs.guarded ? Adaptive().Prepare(history, inputs) : history.RemoveLearner();
  }
  Forecast Predict(const model::History& history, const Inputs& inputs) const override {
    const ClassicOptions options = OptionsFor(history.name(), inputs);
    Forecast forecast = {{EstimateClassic(history.aggregate(), model::kCpu, options),
                          EstimateClassic(history.aggregate(), model::kMemory, options)}};
    if (!inputs.guarded) return forecast;
    // Margins are this policy's own business, so a guard adds only the least that is safe.
    forecast.evidence = Adaptive().Predict(history, inputs).evidence;
    forecast.evidence->memory.margin = forecast.evidence->memory.least_margin = kPeakMargin;
    return forecast;
  }
};

}  // namespace

const Policy& Classic() {
  static const ClassicPolicy kPolicy;
  return kPolicy;
}

}  // namespace vpa::policy
