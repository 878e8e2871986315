#include "usage/hpa_series.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "usage/promql.h"

namespace vpa::usage {
namespace {

int32_t ToReplicas(double value) { return static_cast<int32_t>(std::clamp(value, 1.0, 1e6)); }

void ReadMetric(const Series& series, double value, hpa::Hpa& hpa) {
  const auto* const name = std::ranges::find(model::kResourceNames, series.Label("metric_name"));
  if (name == model::kResourceNames.end() || series.Label("metric_target_type") != "utilization" ||
      value < 1) {
    hpa.has_other_floor = true;
    return;
  }
  const std::string_view exported = series.Label("exported_container");
  hpa.metrics.push_back({static_cast<model::Resource>(name - model::kResourceNames.begin()),
                         std::string(exported.empty() ? series.Label("container") : exported),
                         value / 100});
}

}  // namespace

Lookup HpaSeries::Plan(std::string_view suffix, Read read) {
  const auto select = [&](std::string_view label, std::string_view more) {
    return absl::StrCat("kube_horizontalpodautoscaler_", suffix, "{",
                        promql::And(promql::Is(label, ns_), schema_.filters), more, "}");
  };
  return {.selector = absl::StrCat(select("namespace", R"(,exported_namespace="")"), " or ",
                                   select("exported_namespace", "")),
          .read =
              [this, read = std::move(read)](const Series& series) {
                const std::string name(series.Label("horizontalpodautoscaler"));
                hpa::Hpa& hpa = hpas_.try_emplace(name, hpa::Hpa{name}).first->second;
                series.ForEachPoint([&](int64_t, double value) { read(series, value, hpa); });
              },
          .optional = true,
          .is_expression = true};
}

std::vector<Lookup> HpaSeries::TargetLookups() {
  return {Plan("info", [this](const Series& series, double, hpa::Hpa& hpa) {
    targets_[std::string(series.Label("scaletargetref_name"))].insert(
        {std::string(series.Label("scaletargetref_kind")), hpa.name});
  })};
}

std::vector<Lookup> HpaSeries::SettingLookups() {
  if (targets_.empty()) return {};
  return {Plan("spec_min_replicas",
               [](const Series&, double value, hpa::Hpa& hpa) { hpa.min = ToReplicas(value); }),
          Plan("spec_max_replicas",
               [](const Series&, double value, hpa::Hpa& hpa) { hpa.max = ToReplicas(value); }),
          Plan("spec_target_metric", ReadMetric)};
}

std::shared_ptr<const hpa::Hpa> HpaSeries::Of(const WorkloadTrace& workload) const {
  const auto targets = targets_.find(workload.ObjectName());
  if (targets == targets_.end()) return nullptr;
  for (const auto& [kind, name] : targets->second) {
    if (!workload.kind.empty() && !absl::EqualsIgnoreCase(kind, workload.kind)) continue;
    hpa::Hpa hpa = hpas_.find(name)->second;
    // A scrape may add the name of the exporter's own container.
    for (hpa::Metric& metric : hpa.metrics) {
      if (std::ranges::count(workload.containers, metric.container, &ContainerTrace::name) == 0)
        metric.container.clear();
    }
    std::ranges::sort(hpa.metrics, {}, [](const hpa::Metric& own) {
      return std::tie(own.resource, own.container, own.target);
    });
    hpa.metrics.erase(std::ranges::unique(hpa.metrics).begin(), hpa.metrics.end());
    if (hpa.DependsOnRequests()) return std::make_shared<const hpa::Hpa>(std::move(hpa));
  }
  return nullptr;
}

}  // namespace vpa::usage
