#include "hpa/object.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "kube/object_meta.h"

namespace vpa::hpa {
namespace {

using kube::Field;
using kube::Value;

// More would only slow the search.
constexpr size_t kMaxMetrics = 32;

// A metric's spec and its status differ only in the field that has the percentage.
std::optional<Metric> ReadMetric(Value entry, std::string_view part, int percent_number) {
  const std::string_view type = entry.Get(1, "type").String();
  if (type != "Resource" && type != "ContainerResource") return std::nullopt;
  const Value source =
      type == "Resource" ? entry.Get(4, "resource") : entry.Get(7, "containerResource");
  const auto* const name = std::ranges::find(model::kResourceNames, source.Get(1, "name").String());
  const Value amounts = source.Get(2, part);
  const Value percent = amounts.Get(percent_number, "averageUtilization");
  if (name == model::kResourceNames.end() || !percent.present()) return std::nullopt;
  return Metric{static_cast<model::Resource>(name - model::kResourceNames.begin()),
                std::string(source.Get(3, "container").String()),
                static_cast<double>(percent.Int()) / 100};
}

int32_t ReadReplicas(Value value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value.Int(), 1, 1'000'000));
}

}  // namespace

Object Object::Read(Value object) {
  Object result;
  Hpa hpa = {.name = std::string(kube::ObjectMeta::Of(object).name)};
  Metric implied;
  bool has_metrics = false;
  object.Get(2, "spec").ForEachField([&](const Field& field) {
    if (field.Is(1, "scaleTargetRef")) {
      result.target_kind = field.Get(1, "kind").String();
      result.target_name = field.Get(2, "name").String();
    }
    if (field.Is(2, "minReplicas")) hpa.min = ReadReplicas(field);
    if (field.Is(3, "maxReplicas")) hpa.max = ReadReplicas(field);
    if (field.Is("targetCPUUtilizationPercentage") && field.Int() > 0) {
      implied.target = static_cast<double>(field.Int()) / 100;
    }
    if (field.Is(5, "behavior")) {
      hpa.has_other_floor |=
          field.Get(2, "scaleDown").Get(1, "selectPolicy").String() == "Disabled";
    }
    if (!field.Is(4, "metrics")) return;
    has_metrics = true;
    const std::optional<Metric> metric = ReadMetric(field, "target", 4);
    if (metric && metric->target > 0 && hpa.metrics.size() < kMaxMetrics) {
      hpa.metrics.push_back(*metric);
    } else {
      hpa.has_other_floor = true;
    }
  });
  if (!has_metrics) hpa.metrics = {implied};
  hpa.max = std::max(hpa.max, hpa.min);

  result.utilization.assign(hpa.metrics.size(), -1);
  object.Get(3, "status").ForEachField([&](const Field& field) {
    const auto current =
        field.Is(5, "currentMetrics") ? ReadMetric(field, "current", 3) : std::nullopt;
    for (size_t i = 0; current && i < hpa.metrics.size(); ++i) {
      const Metric& own = hpa.metrics[i];
      if (own.resource != current->resource || own.container != current->container) continue;
      result.utilization[i] = current->target;
    }
  });
  result.hpa = std::make_shared<const Hpa>(std::move(hpa));
  return result;
}

void ByTarget::Add(std::string_view ns, const Object& object) {
  objects_[kube::FullName(ns, object.target_name)].push_back(object);
}

const Object* ByTarget::Find(std::string_view ns, std::string_view kind,
                             std::string_view name) const {
  const auto found = objects_.find(kube::FullName(ns, name));
  if (found == objects_.end()) return nullptr;
  const auto rank = [](const Object& own) {
    return std::pair<bool, std::string_view>(!own.hpa->DependsOnRequests(), own.hpa->name);
  };
  const Object* best = nullptr;
  for (const Object& own : found->second) {
    if (!kind.empty() && !absl::EqualsIgnoreCase(own.target_kind, kind)) continue;
    if (best == nullptr || rank(own) < rank(*best)) best = &own;
  }
  return best;
}

}  // namespace vpa::hpa
