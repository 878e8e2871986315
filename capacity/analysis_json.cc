#include "base/json_writer.h"
#include "capacity/analysis.h"

namespace vpa::capacity {
namespace {

constexpr std::array<std::string_view, 2> kScenarioKeys = {"today", "right_sized"};
constexpr std::array<std::string_view, 3> kScalingNames = {"unknown", "fixed", "autoscaled"};

void Write(const Utilization& use, JsonWriter& json) {
  json.Key("cpu").Double(use.cpu()).Key("memory").Double(use.memory());
  json.Key("requested_millicores").Int(use.requested.cpu);
  json.Key("requested_bytes").Int(use.requested.memory);
}

void Write(const Totals& totals, JsonWriter& json) {
  json.Key("nodes").Int(totals.nodes);
  for (const Scenario scenario : kScenarios) {
    Write(totals.utilization[scenario], json.Key(kScenarioKeys[scenario]).BeginObject());
    json.Key("removable").Int(totals.removable[scenario]).EndObject();
  }
}

void Write(const Verdict& verdict, JsonWriter& json) {
  Write(verdict.utilization, json.BeginObject());
  if (!verdict.resource.empty()) {
    json.Key("judged_on").String(verdict.resource).Key("utilization").Double(verdict.value);
  }
  json.Key("under_threshold").Bool(verdict.under_threshold);
  json.Key("removable").Bool(verdict.removable());
  if (!verdict.removable())
    json.Key("reason").String(verdict.reason).Key("detail").String(verdict.detail);
  json.Key("moves").BeginArray();
  for (const auto& [pod, to] : verdict.moves) {
    json.BeginObject().Key("pod").String(pod->FullName()).Key("to").String(to->name).EndObject();
  }
  json.EndArray().EndObject();
}

void Write(const NodeResult& result, JsonWriter& json) {
  json.BeginObject().Key("name").String(result.node->name).Key("pool").String(result.pool);
  json.Key("state").String(kNodeStateNames[static_cast<size_t>(result.state)]);
  json.Key("allocatable_millicores").Int(result.node->allocatable.cpu);
  json.Key("allocatable_bytes").Int(result.node->allocatable.memory);
  for (const Scenario scenario : kScenarios) {
    Write(result.verdicts[scenario], json.Key(kScenarioKeys[scenario]));
  }
  if (result.advice) {
    json.Key("memory_bound").BeginObject().Key("excess_bytes").Int(result.advice->excess);
    json.Key("enough").Bool(result.advice->enough).Key("cuts").BeginArray();
    for (const auto& [pod, from, to] : result.advice->cuts) {
      json.BeginObject().Key("pod").String(pod->FullName());
      json.Key("from_bytes").Int(from).Key("to_bytes").Int(to).EndObject();
    }
    json.EndArray().EndObject();
  }
  json.EndObject();
}

}  // namespace

std::string AnalysisJson(const Analysis& analysis) {
  const AnalysisOptions& options = analysis.options;
  JsonWriter json;
  json.BeginObject().Key("version").Int(1);
  json.Key("utilization").String(kMeasureNames[static_cast<size_t>(options.measure)]);
  json.Key("threshold").Double(options.threshold);
  json.Key("autoscaler_threshold").Double(options.autoscaler_threshold);
  Write(analysis.totals, json.Key("totals").BeginObject());
  json.Key("pods").Int(analysis.pods).Key("recommended_pods").Int(analysis.recommended_pods);
  json.EndObject().Key("pools").BeginArray();
  for (const auto& [name, result] : analysis.pools) {
    const auto& [scaling, bounds] = result.pool;
    json.BeginObject().Key("name").String(name);
    json.Key("scaling").String(kScalingNames[static_cast<size_t>(scaling)]);
    if (scaling == Pool::Scaling::kAutoscaled) json.Key("min").Int(bounds.min);
    if (bounds.max > 0) json.Key("max").Int(bounds.max);
    Write(result.totals, json);
    json.EndObject();
  }
  json.EndArray().Key("nodes").BeginArray();
  for (const NodeResult& result : analysis.nodes) Write(result, json);
  json.EndArray().Key("notes").BeginArray();
  for (const std::string& note : analysis.notes) json.String(note);
  return json.EndArray().EndObject().Take();
}

}  // namespace vpa::capacity
