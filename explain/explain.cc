#include "explain/explain.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "explain/units.h"

namespace vpa::explain {
namespace {

using policy::Step;

constexpr size_t kMaxKills = 50;

std::vector<Bucket> BucketsOf(model::Resource resource, const histogram::Histogram& histogram) {
  std::vector<Bucket> buckets;
  const std::span<const double> weights = histogram.weights();
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  buckets.reserve(weights.size());
  int bucket = histogram.first_bucket();
  for (const double weight : weights) {
    buckets.push_back({.start = bucket == 0 ? 0 : model::BucketEnd(resource, bucket - 1),
                       .end = model::BucketEnd(resource, bucket),
                       .share = weight / total});
    ++bucket;
  }
  return buckets;
}

// "90th percentile", "92nd percentile", "99.5th percentile".
std::string PercentileName(double fraction) {
  const std::string number = absl::StrFormat("%g", fraction * 100);
  const int last = number.back() - '0';
  const bool teen = number.size() == 2 && number.front() == '1';
  constexpr std::string_view kEndings[] = {"th", "st", "nd", "rd"};
  return absl::StrCat(number, kEndings[last > 3 || teen ? 0 : last], " percentile");
}

std::string DescribeBasis(model::Resource resource, const policy::Estimate& estimate) {
  if (estimate.basis != policy::Basis::kPercentile)
    return std::string(policy::Describe(estimate.basis));
  return absl::StrCat("the ", PercentileName(estimate.percentile), " of ",
                      resource == model::kCpu ? "usage" : "memory peaks");
}

Resource ExplainResource(model::Resource resource, const policy::ResourceRecommendation& result) {
  const policy::Estimate& estimate = result.estimate;
  return {.target = policy::AmountOf(resource, result.target),
          .lower = policy::AmountOf(resource, result.lower),
          .upper = policy::AmountOf(resource, result.upper),
          .uncapped_target = policy::AmountOf(resource, result.uncapped_target),
          .target_quantity = result.target.ToString(),
          .confidence = estimate.confidence,
          .basis = std::string(policy::NameOf(estimate.basis)),
          .basis_description = DescribeBasis(resource, estimate),
          .percentile = estimate.percentile,
          .usage = estimate.usage,
          .margin = estimate.margin,
          .estimate = estimate.target,
          .floor = result.floor,
          .decided_by = result.decided_by,
          .bound_by = result.bound_by};
}

void WriteResource(const Resource& own, JsonWriter& json) {
  json.BeginObject();
  json.Key("target").Int(own.target).Key("target_quantity").String(own.target_quantity);
  json.Key("lower_bound").Int(own.lower).Key("upper_bound").Int(own.upper);
  json.Key("uncapped_target").Int(own.uncapped_target).Key("confidence").Double(own.confidence);
  json.Key("basis").String(own.basis).Key("basis_description").String(own.basis_description);
  if (own.percentile > 0) json.Key("percentile").Double(own.percentile);
  json.Key("usage").Int(own.usage).Key("margin").Double(own.margin);
  json.Key("estimate").Int(own.estimate).Key("floor").Int(own.floor);
  json.Key("decided_by").String(NameOf(own.decided_by));
  if (!own.bound_by.empty()) json.Key("bound_by").String(own.bound_by);
  json.Key("histogram").BeginArray();
  for (const Bucket& bucket : own.histogram) {
    json.BeginObject().Key("start").Int(bucket.start).Key("end").Int(bucket.end);
    json.Key("share").Double(bucket.share).EndObject();
  }
  json.EndArray().EndObject();
}

void WriteContainer(const Container& container, JsonWriter& json) {
  json.BeginObject().Key("name").String(container.name).Key("samples").Int(container.samples);
  if (container.first_sample != absl::InfinitePast()) {
    json.Key("first_sample").Time(container.first_sample);
    json.Key("last_sample").Time(container.last_sample);
  }
  json.Key("oom_kills").BeginArray();
  for (const Kill& kill : container.kills) {
    json.BeginObject().Key("time").Time(kill.time);
    json.Key("bumped_bytes").Int(kill.bumped_bytes).EndObject();
  }
  json.EndArray();
  for (const model::Resource resource : model::kResources) {
    if (!container.resources[resource]) continue;
    WriteResource(*container.resources[resource], json.Key(model::kResourceNames[resource]));
  }
  json.EndObject();
}

}  // namespace

Explanation Explain(const model::Workload& workload, const policy::Settings& settings,
                    const policy::Options& options, Detail detail) {
  Explanation explanation = {.policy = policy::PolicyOf(settings, options),
                             .risk = settings.risk.value_or(options.risk)};
  for (const auto& container : policy::Recommend(workload, settings, options)) {
    explanation.containers.push_back(ExplainContainer(container, detail));
  }
  return explanation;
}

Container ExplainContainer(const policy::ContainerRecommendation& recommendation, Detail detail) {
  const model::History& history = *recommendation.history;
  const model::Aggregate& aggregate = history.aggregate();
  Container container = {.name = history.name(),
                         .first_sample = ToTime(aggregate.first_sample),
                         .last_sample = ToTime(aggregate.last_sample),
                         .samples = aggregate.sample_count};
  for (const auto& kill : history.kills().last(std::min(history.kills().size(), kMaxKills))) {
    if (kill.time != kNever) container.kills.push_back({ToTime(kill.time), kill.bumped_bytes});
  }
  for (const model::Resource resource : model::kResources) {
    if (!recommendation.resources[resource]) continue;
    Resource& own = container.resources[resource].emplace(
        ExplainResource(resource, *recommendation.resources[resource]));
    if (detail == Detail::kFull) {
      own.histogram = BucketsOf(resource, aggregate.histograms[resource]);
    }
  }
  return container;
}

std::string_view NameOf(Step step) {
  constexpr std::string_view kNames[] = {"estimate",    "floor",       "rounding",    "whole_cores",
                                         "min_allowed", "max_allowed", "limit_range", "node_fit"};
  return kNames[static_cast<int>(step)];
}

std::string Sentence(model::Resource resource, const Resource& reasons) {
  return Sentence(reasons, [&](model::Amount amount) { return FormatAmount(resource, amount); });
}

std::string Sentence(const Resource& reasons, absl::FunctionRef<std::string(model::Amount)> show) {
  std::string text = "there are no samples yet";
  if (reasons.usage > 0) {
    const std::string lead =
        reasons.percentile > 0 ? reasons.basis_description
                               : absl::StrCat("going by ", reasons.basis_description, ", the need");
    const std::string percent = absl::StrFormat("%.0f", std::abs(reasons.margin) * 100);
    const bool vowel = percent.starts_with('8') || percent == "11" || percent == "18";
    text = absl::StrFormat("%s is %s, %s %s %s%% margin gives %s", lead, show(reasons.usage),
                           reasons.margin < 0 ? "less" : "plus", vowel ? "an" : "a", percent,
                           show(reasons.estimate));
  }
  const std::string target = show(reasons.target);
  switch (reasons.decided_by) {
    case Step::kEstimate:
      return text;
    case Step::kFloor:
      return absl::StrCat(text, ", raised to ", target, " by the minimum for a pod");
    case Step::kRounding:
      return absl::StrCat(text, ", rounded to ", target);
    case Step::kWholeCores:
      return absl::StrCat(text, ", rounded to ", target, " for whole cores");
    case Step::kMinAllowed:
      return absl::StrCat(text, ", raised to ", target, " by minAllowed");
    case Step::kMaxAllowed:
      return absl::StrCat(text, ", lowered to ", target, " by maxAllowed");
    case Step::kLimitRange:
    case Step::kNodeFit:
      return absl::StrCat(text, ", lowered to ", target, " to fit ", reasons.bound_by);
  }
  return text;
}

void WriteJson(const Explanation& explanation, JsonWriter& json) {
  json.BeginObject().Key("policy").String(policy::NameOf(explanation.policy));
  if (explanation.policy == policy::Policy::kAdaptive) {
    json.Key("risk").String(policy::NameOf(explanation.risk));
  }
  json.Key("containers").BeginArray();
  for (const Container& container : explanation.containers) WriteContainer(container, json);
  json.EndArray().EndObject();
}

}  // namespace vpa::explain
