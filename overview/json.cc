#include "overview/overview.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/json.h"
#include "engine/guards/guards.h"

namespace vpa::overview {
namespace {

using model::kResourceNames;
using model::kResources;
using model::Resource;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json Header(const Overview& overview) { return {{"version", 1}, {"warnings", overview.gaps}}; }

using overview::ToJson;

Json ToJson(const Workload& workload) {
  Json json = {{"namespace", workload.ns},
               {"vpa", workload.name},
               {"workload", workload.target},
               {"update_mode", workload.update_mode}};
  if (!workload.problem.empty()) json["problem"] = workload.problem;
  if (!workload.held_back.empty()) json["held_back"] = workload.held_back;
  if (workload.scaling) json["hpa"] = ToJson(*workload.scaling);
  return json;
}

Json ToJson(const Container& container, absl::Time now) {
  Json json = {{"container", container.name},
               {"pods", container.pods},
               {"verdict", NameOf(container.Judge(now))},
               {"confidence", OrNull(container.Confidence())},
               {"oom_kills", container.kills}};
  for (const Resource resource : kResources) {
    const Sizing& own = container.resources[resource];
    json[kResourceNames[resource]] = {
        {"request", OrNull(own.request)},   {"target", OrNull(own.target())},
        {"change", OrNull(own.Change())},   {"published", OrNull(own.published)},
        {"lower_bound", OrNull(own.lower)}, {"upper_bound", OrNull(own.upper)},
        {"live", OrNull(own.live)},         {"explained", container.IsExplained(resource)}};
    const engine::Step guard = container.GuardOf(resource);
    json[kResourceNames[resource]].update(
        {{"safe_target", OrNull(own.safe_target())},
         {"guard",
          guard != engine::Step::kEstimate ? Json(engine::guards::Of(guard).name) : Json()},
         {"higher_limit", own.higher_limit > 0 ? Json(own.higher_limit) : Json()}});
  }
  return json;
}

// docs/grpc.md describes the fields of reasons.
Json ToJson(const explain::Resource& own) {
  Json json = {{"target", own.target},
               {"target_quantity", own.target_quantity},
               {"lower_bound", own.lower},
               {"upper_bound", own.upper},
               {"uncapped_target", own.uncapped_target},
               {"confidence", own.confidence},
               {"basis", own.basis},
               {"basis_description", own.basis_description}};
  if (own.percentile > 0) json["percentile"] = own.percentile;
  json.update({{"usage", own.usage},
               {"margin", own.margin},
               {"estimate", own.estimate},
               {"floor", own.floor},
               {"decided_by", engine::guards::Of(own.decided_by).name}});
  if (!own.bound_by.empty()) json["bound_by"] = own.bound_by;
  if (own.guard.step != engine::Step::kEstimate) {
    json.update(
        {{"guard", engine::guards::Of(own.guard.step).name}, {"guarded_target", own.guard.target}});
  }
  if (own.higher_limit > 0) json["higher_limit"] = own.higher_limit;
  Json& histogram = json["histogram"] = Json::array();
  for (const auto& [start, end, share] : own.histogram) {
    histogram.push_back({{"start", start}, {"end", end}, {"share", share}});
  }
  return json;
}

Json ToJson(const explain::Container& container) {
  Json json = {{"name", container.name}, {"samples", container.samples}};
  if (container.first_sample != absl::InfinitePast()) {
    json.update({{"first_sample", container.first_sample}, {"last_sample", container.last_sample}});
  }
  Json& kills = json["oom_kills"] = Json::array();
  for (const auto& [time, bytes] : container.kills)
    kills.push_back({{"time", time}, {"bumped_bytes", bytes}});
  for (const Resource resource : kResources) {
    if (const auto& own = container.resources[resource])
      json[kResourceNames[resource]] = ToJson(*own);
  }
  return json;
}

}  // namespace

std::string StatusJson(const Overview& overview) {
  Json json = Header(overview);
  json["pods_without_vpa"] = overview.pods_without_vpa;
  Json& at_risk = json["risks_without_vpa"] = Json::array();
  for (const auto& [ns, workload, risks] : overview.risks_without_vpa) {
    at_risk.push_back({{"namespace", ns}, {"workload", workload}, {"risks", risks}});
  }
  const Totals totals = TotalsOf(overview);
  for (const Resource resource : kResources) {
    const Total& total = totals.resources[resource];
    const auto amount = [&](double units) {
      const double rounded = std::round(units / model::InUnits(resource, 1));
      return total.known ? Json(static_cast<int64_t>(std::min(rounded, 9e18))) : Json();
    };
    json["total"][kResourceNames[resource]] = {{"requested", amount(total.requested)},
                                               {"recommended", amount(total.recommended)},
                                               {"spare", amount(total.spare)},
                                               {"shortage", amount(total.shortage)}};
  }
  Json& items = json["items"] = Json::array();
  for (const Entry& entry : Rank(overview)) {
    items.emplace_back(ToJson(*entry.workload))
        .update(ToJson(entry.container != nullptr ? *entry.container : Container(), overview.now));
  }
  return ToText(json);
}

std::string ExplanationJson(const Overview& overview) {
  const Workload& workload = overview.workloads.front();
  Json containers = Json::array();
  Json explanation = {{"policy", NameOf(workload.policy)}};
  if (workload.risk) explanation["risk"] = NameOf(*workload.risk);
  Json& reasons = explanation["containers"] = Json::array();
  for (const Container& container : workload.containers) {
    containers.push_back(ToJson(container, overview.now));
    if (container.reasons) reasons.push_back(ToJson(*container.reasons));
  }
  Json json = Header(overview);
  json.update(ToJson(workload));
  json.update({{"containers", containers},
               {"source", workload.live ? "server" : "checkpoints"},
               {"explanation", explanation}});
  return ToText(json);
}

}  // namespace vpa::overview
