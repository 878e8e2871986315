#include "overview/json.h"

#include <cmath>
#include <limits>
#include <optional>

#include "base/json_writer.h"
#include "explain/explain.h"

namespace vpa::overview {
namespace {

using model::kResourceNames;
using model::kResources;
using model::Resource;

constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

void WriteAmount(std::string_view key, std::optional<model::Amount> amount, JsonWriter& json) {
  json.Key(key);
  amount ? json.Int(*amount) : json.Null();
}

void Begin(const Overview& overview, JsonWriter& json) {
  json.BeginObject().Key("version").Int(1).Key("warnings").BeginArray();
  for (const std::string& gap : overview.gaps) json.String(gap);
  json.EndArray();
}

void WriteFields(const Workload& workload, JsonWriter& json) {
  json.Key("namespace").String(workload.ns).Key("vpa").String(workload.name);
  json.Key("workload").String(workload.target).Key("update_mode").String(workload.update_mode);
  if (!workload.problem.empty()) json.Key("problem").String(workload.problem);
}

void WriteFields(const Container& container, absl::Time now, JsonWriter& json) {
  json.Key("container").String(container.name).Key("pods").Int(container.pods);
  json.Key("verdict").String(NameOf(container.Judge(now)));
  json.Key("confidence").Double(container.Confidence().value_or(kNull));
  json.Key("oom_kills").BeginArray();
  for (const absl::Time time : container.kills) json.Time(time);
  json.EndArray();
  for (const Resource resource : kResources) {
    const Sizing& own = container.resources[resource];
    json.Key(kResourceNames[resource]).BeginObject();
    WriteAmount("request", own.request, json);
    WriteAmount("target", own.target(), json);
    json.Key("change").Double(own.Change().value_or(kNull));
    WriteAmount("published", own.published, json);
    WriteAmount("lower_bound", own.lower, json);
    WriteAmount("upper_bound", own.upper, json);
    WriteAmount("live", own.live, json);
    json.Key("explained").Bool(container.IsExplained(resource)).EndObject();
  }
}

}  // namespace

std::string StatusJson(const Overview& overview) {
  JsonWriter json;
  Begin(overview, json);
  json.Key("total").BeginObject();
  const Totals totals = TotalsOf(overview);
  for (const Resource resource : kResources) {
    const Total& total = totals.resources[resource];
    const auto write = [&](std::string_view key, double units) {
      json.Key(key).Double(total.known ? std::round(units / model::InUnits(resource, 1)) : kNull);
    };
    json.Key(kResourceNames[resource]).BeginObject();
    write("requested", total.requested);
    write("recommended", total.recommended);
    write("spare", total.spare);
    write("shortage", total.shortage);
    json.EndObject();
  }
  json.EndObject().Key("items").BeginArray();
  for (const Entry& entry : Rank(overview)) {
    WriteFields(*entry.workload, json.BeginObject());
    WriteFields(entry.container != nullptr ? *entry.container : Container(), overview.now, json);
    json.EndObject();
  }
  return json.EndArray().EndObject().Take();
}

std::string ExplanationJson(const Overview& overview) {
  const Workload& workload = overview.workloads.front();
  JsonWriter json;
  Begin(overview, json);
  WriteFields(workload, json);
  explain::Explanation explanation = {.policy = workload.policy, .risk = workload.risk};
  json.Key("containers").BeginArray();
  for (const Container& container : workload.containers) {
    WriteFields(container, overview.now, json.BeginObject());
    json.EndObject();
    if (container.reasons) explanation.containers.push_back(*container.reasons);
  }
  json.EndArray().Key("source").String(workload.live ? "server" : "checkpoints");
  explain::WriteJson(explanation, json.Key("explanation"));
  return json.EndObject().Take();
}

}  // namespace vpa::overview
