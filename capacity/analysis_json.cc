#include "base/json_number.h"
#include "capacity/analysis.h"

namespace vpa::capacity {
namespace {

constexpr std::array<std::string_view, 3> kScalingNames = {"unknown", "fixed", "autoscaled"};

Json ToJson(const Utilization& use) {
  return {{"cpu", JsonNumber(use.cpu())},
          {"memory", JsonNumber(use.memory())},
          {"requested_millicores", use.requested.cpu},
          {"requested_bytes", use.requested.memory}};
}

Json ToJson(const Totals& totals) {
  Json json = {{"nodes", totals.nodes}};
  for (const Scenario scenario : kScenarios) {
    json[kScenarioKeys[scenario]] = ToJson(totals.utilization[scenario]);
    json[kScenarioKeys[scenario]]["removable"] = totals.removable[scenario];
  }
  return json;
}

Json ToJson(const Verdict& verdict) {
  Json json = ToJson(verdict.utilization);
  if (!verdict.resource.empty()) {
    json.update({{"judged_on", verdict.resource}, {"utilization", JsonNumber(verdict.value)}});
  }
  json.update({{"under_threshold", verdict.under_threshold}, {"removable", verdict.removable()}});
  if (!verdict.removable()) json.update({{"reason", verdict.reason}, {"detail", verdict.detail}});
  json["moves"] = Json::array();
  for (const auto& [pod, to] : verdict.moves) {
    json["moves"].push_back({{"pod", pod->FullName()}, {"to", to}});
  }
  return json;
}

Json ToJson(const MemoryAdvice& advice) {
  Json cuts = Json::array();
  for (const auto& [pod, from, to] : advice.cuts) {
    cuts.push_back({{"pod", pod->FullName()}, {"from_bytes", from}, {"to_bytes", to}});
  }
  return {{"excess_bytes", advice.excess}, {"enough", advice.enough}, {"cuts", cuts}};
}

Json ToJson(const NodeResult& result) {
  Json json = {{"name", result.node->name},
               {"pool", result.pool},
               {"state", kNodeStateNames[static_cast<size_t>(result.state)]},
               {"allocatable_millicores", result.node->allocatable.cpu},
               {"allocatable_bytes", result.node->allocatable.memory},
               {"instance_type", result.node->InstanceType()},
               {"hourly_price", JsonNumber(result.price.hourly)},
               {"price_source", kPriceSourceNames[static_cast<size_t>(result.price.source)]}};
  for (const Scenario scenario : kScenarios) {
    json[kScenarioKeys[scenario]] = ToJson(result.verdicts[scenario]);
  }
  if (result.advice) json["memory_bound"] = ToJson(*result.advice);
  return json;
}

Json ToJson(const Steps& steps, const Analysis& analysis) {
  Json json = {
      {"added_nodes", Json::array()}, {"added_pods", Json::array()}, {"drains", Json::array()}};
  for (const auto& [name, like] : steps.added_nodes)
    json["added_nodes"].push_back({{"name", name}, {"like", analysis.nodes[like].node->name}});
  for (const auto& [pod, to] : steps.added_pods)
    json["added_pods"].push_back({{"like", pod->FullName()}, {"to", to}});
  for (const Node* node : steps.drains) json["drains"].push_back(node->name);
  return json;
}

}  // namespace

std::string AnalysisJson(const Analysis& analysis) {
  const AnalysisOptions& options = analysis.options;
  Json json = {{"version", 1},
               {"utilization", kMeasureNames[static_cast<size_t>(options.measure)]},
               {"threshold", JsonNumber(options.threshold)},
               {"autoscaler_threshold", JsonNumber(options.autoscaler_threshold)},
               {"totals", ToJson(analysis.totals)},
               {"bill", ToJson(analysis.bill)},
               {"pools", Json::array()},
               {"nodes", Json::array()},
               {"notes", analysis.notes}};
  json["totals"].update({{"pods", analysis.pods}, {"recommended_pods", analysis.recommended_pods}});
  for (const Scenario scenario : kScenarios)
    json["totals"][kScenarioKeys[scenario]].update(ToJson(analysis.steps[scenario], analysis));
  for (const auto& [name, result] : analysis.pools) {
    const auto& [scaling, bounds, karpenter, node_pool] = result.pool;
    Json pool = {{"name", name},
                 {"scaling", kScalingNames[static_cast<size_t>(scaling)]},
                 {"autoscaler", karpenter ? "karpenter" : "cluster-autoscaler"}};
    if (scaling == Pool::Scaling::kAutoscaled) pool["min"] = bounds.min;
    if (bounds.max > 0) pool["max"] = bounds.max;
    pool.update(ToJson(result.totals));
    json["pools"].push_back(pool);
  }
  for (const NodeResult& result : analysis.nodes) json["nodes"].push_back(ToJson(result));
  return ToText(json);
}

}  // namespace vpa::capacity
