#include "recommender/telemetry/quality_metrics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "recommender/telemetry/series.h"

namespace vpa::recommender {
namespace {

using model::kResourceNames;
using model::PerResource;
using model::Resource;
using prometheus::Labels;
using Bounds = std::vector<double>;

constexpr size_t kSizeClasses = 21;

Bounds Doubling(double first) {
  Bounds bounds = {first};
  while (bounds.size() < 17) bounds.push_back(bounds.back() * 2);
  return bounds;
}

// Observations for one series, which appears on first use.
class Tally {
 public:
  void Observe(const Bounds& bounds, double value) {
    if (counts_.empty()) counts_.resize(bounds.size() + 1);
    // Counting beats searching here: the values give a branch predictor nothing to go on.
    size_t bucket = 0;
    for (const double bound : bounds) bucket += bound < value ? 1 : 0;
    ++counts_[bucket];
    sum_ += value;
  }

  template <typename MakeLabels>
  void Flush(Histograms& family, const Bounds& bounds, MakeLabels labels) {
    if (counts_.empty()) return;
    if (series_ == nullptr) series_ = &family.Add(labels(), bounds);
    series_->ObserveMultiple(counts_, std::exchange(sum_, 0));
    std::ranges::fill(counts_, 0);
  }

 private:
  std::vector<double> counts_;
  double sum_ = 0;
  prometheus::Histogram* series_ = nullptr;
};

// For one update mode, resource and is_oom.
struct SampleTallies {
  Tally relative, recommendation, over, lower_equal, lower_equal_missing;
  double missing = 0;
};

}  // namespace

struct QualityMetrics::Series {
  explicit Series(const SeriesMaker& make)
      : relative(
            make.Histogram("usage_recommendation_relative_diffs",
                           "Usage less the recommendation, as a fraction of the recommendation.")),
        changes(
            make.Histogram("relative_recommendation_changes",
                           "How far each new uncapped target is from the last, as a fraction.")),
        missing(make.Counter("usage_sample_missing_recommendation_count",
                             "Samples that had no recommendation to compare with.")) {
    for (const Resource resource : model::kResources) {
      const std::string_view what = resource == model::kCpu ? "cpu" : "mem";
      const std::string_view unit = resource == model::kCpu ? "cores" : "bytes";
      recommendations[resource] = &make.Histogram(absl::StrCat(what, "_recommendations_", unit),
                                                  "The recommendation in force at each sample.");
      over[resource] =
          &make.Histogram(absl::StrCat(what, "_recommendation_over_usage_diffs_", unit),
                          "How far the recommendation was above usage.");
      lower_equal[resource] =
          &make.Histogram(absl::StrCat(what, "_recommendation_lower_equal_usage_diffs_", unit),
                          "How far the recommendation was below usage.");
    }
  }

  void FlushSamples(const std::string& mode, Resource resource, bool is_oom, SampleTallies& own) {
    const auto by_resource = [&] {
      return Labels{{"update_mode", mode},
                    {"resource", std::string(kResourceNames[resource])},
                    {"is_oom", LabelOf(is_oom)}};
    };
    const auto plain = [&] {
      Labels labels = {{"update_mode", mode}};
      if (resource == model::kMemory) labels["is_oom"] = LabelOf(is_oom);
      return labels;
    };
    const auto with_missing = [&](bool value) {
      return [&, value] {
        Labels labels = plain();
        labels["recommendation_missing"] = LabelOf(value);
        return labels;
      };
    };
    own.relative.Flush(relative, fractions, by_resource);
    own.recommendation.Flush(*recommendations[resource], amounts[resource], plain);
    own.over.Flush(*over[resource], amounts[resource], with_missing(false));
    own.lower_equal.Flush(*lower_equal[resource], amounts[resource], with_missing(false));
    own.lower_equal_missing.Flush(*lower_equal[resource], amounts[resource], with_missing(true));
    if (own.missing > 0) missing.Add(by_resource()).Increment(std::exchange(own.missing, 0));
  }

  const Bounds fractions = {-1,    -.75, -.5,  -.25,  -.1,  -.05, -.025, -.01, -.005, -.0025,
                            -.001, 0,    .001, .0025, .005, .01,  .025,  .05,  .1,    .25,
                            .5,    .75,  1,    2.5,   5,    10,   25,    50,   100};
  const PerResource<Bounds> amounts = {Doubling(0.01), Doubling(1e6)};

  Histograms& relative;
  Histograms& changes;
  Counters& missing;
  PerResource<Histograms*> recommendations, over, lower_equal;

  struct ForMode {
    PerResource<std::array<SampleTallies, 2>> samples;  // by is_oom
    PerResource<std::array<Tally, kSizeClasses>> changes;
  };
  std::array<ForMode, engine::kUpdateModeNames.size()> by_mode;

  ForMode& Of(const engine::Workload& workload) {
    return by_mode[static_cast<int>(workload.settings().update_mode)];
  }
};

QualityMetrics::QualityMetrics(prometheus::Registry& registry)
    : series_(std::make_unique<Series>(SeriesMaker(registry, "vpa_quality_"))) {}

QualityMetrics::~QualityMetrics() = default;

void QualityMetrics::OnSample(const engine::Workload& workload, Resource resource,
                              model::Amount amount, model::Amount target_amount, bool is_oom) {
  SampleTallies& own = series_->Of(workload).samples[resource][is_oom ? 1 : 0];
  const Bounds& amounts = series_->amounts[resource];
  const double usage = model::InUnits(resource, amount);
  const double target = model::InUnits(resource, target_amount);
  if (target == 0) {
    ++own.missing;
    return own.lower_equal_missing.Observe(amounts, usage);
  }
  own.recommendation.Observe(amounts, target);
  own.relative.Observe(series_->fractions, (usage - target) / target);
  (target > usage ? own.over : own.lower_equal).Observe(amounts, std::abs(usage - target));
}

void QualityMetrics::OnTarget(const engine::Workload& workload, Resource resource,
                              model::Amount before, model::Amount after) {
  if (before <= 0) return;
  const size_t size_class = std::bit_width(workload.pods().size() / 2);
  series_->Of(workload).changes[resource][std::min(size_class, kSizeClasses - 1)].Observe(
      series_->fractions, static_cast<double>(after) / static_cast<double>(before) - 1);
}

void QualityMetrics::Flush() {
  for (size_t index = 0; index < engine::kUpdateModeNames.size(); ++index) {
    const std::string mode(engine::kUpdateModeNames[index]);
    Series::ForMode& own = series_->by_mode[index];
    for (const Resource resource : model::kResources) {
      series_->FlushSamples(mode, resource, false, own.samples[resource][0]);
      series_->FlushSamples(mode, resource, true, own.samples[resource][1]);
      for (size_t size = 0; size < kSizeClasses; ++size) {
        own.changes[resource][size].Flush(series_->changes, series_->fractions, [&] {
          return Labels{{"update_mode", mode},
                        {"resource", std::string(kResourceNames[resource])},
                        {"vpa_size_log2", absl::StrCat(size)}};
        });
      }
    }
  }
}

}  // namespace vpa::recommender
