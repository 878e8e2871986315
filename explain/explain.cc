#include "explain/explain.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "engine/guards/guards.h"
#include "explain/units.h"

namespace vpa::explain {
namespace {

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

Container ExplainContainer(const model::History& history, const engine::ContainerAdvice& advice,
                           Detail detail) {
  const model::Aggregate& aggregate = history.aggregate();
  Container container = {.name = history.name(),
                         .first_sample = ToTime(aggregate.first_sample),
                         .last_sample = ToTime(aggregate.last_sample),
                         .samples = aggregate.sample_count};
  for (const auto& kill : history.kills().last(std::min(history.kills().size(), kMaxKills))) {
    if (kill.time != kNever) container.kills.push_back({ToTime(kill.time), kill.bumped_bytes});
  }
  for (const model::Resource resource : model::kResources) {
    if (!advice.resources[resource]) continue;
    Resource& own = container.resources[resource].emplace(
        ExplainResource(resource, *advice.resources[resource]));
    if (detail == Detail::kFull) {
      own.histogram = BucketsOf(resource, aggregate.histograms[resource]);
    }
  }
  return container;
}

}  // namespace

Resource ExplainResource(model::Resource resource, const engine::ResourceAdvice& advice) {
  const policy::Estimate& estimate = advice.estimate;
  return {.target = model::AmountOf(resource, advice.target),
          .lower = model::AmountOf(resource, advice.lower),
          .upper = model::AmountOf(resource, advice.upper),
          .uncapped_target = model::AmountOf(resource, advice.uncapped_target),
          .target_quantity = advice.target.ToString(),
          .confidence = estimate.confidence,
          .basis = std::string(policy::NameOf(estimate.basis)),
          .basis_description = DescribeBasis(resource, estimate),
          .percentile = estimate.percentile,
          .usage = estimate.usage,
          .margin = estimate.margin,
          .estimate = estimate.target,
          .floor = advice.floor,
          .decided_by = advice.decided_by,
          .bound_by = advice.bound_by,
          .guard = advice.guard,
          .higher_limit = advice.higher_limit};
}

Explanation Explain(const engine::Workload& workload, const engine::Advice& advice, Detail detail) {
  Explanation explanation = {.policy = advice.policy, .risk = advice.risk};
  for (const engine::ContainerAdvice& container : advice.containers) {
    explanation.containers.push_back(
        ExplainContainer(*workload.Find(container.name), container, detail));
  }
  return explanation;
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
  const auto add = [&](engine::Step step, model::Amount target) {
    absl::SubstituteAndAppend(&text, engine::guards::Of(step).phrase, show(target),
                              reasons.bound_by);
  };
  if (reasons.guard.step != reasons.decided_by) add(reasons.guard.step, reasons.guard.target);
  add(reasons.decided_by, reasons.target);
  if (reasons.higher_limit > 0) {
    absl::StrAppend(&text, "; its limit is too low and will not follow, so raise that to ",
                    show(reasons.higher_limit));
  }
  return text;
}

}  // namespace vpa::explain
