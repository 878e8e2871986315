#include "capacity/bill.h"

#include <algorithm>
#include <cmath>

#include "base/json_number.h"

namespace vpa::capacity {
namespace {

Json Cents(double amount) { return JsonNumber(std::round(amount * 100) / 100); }

Json ToJson(const Cost& cost) { return {{"nodes", cost.nodes}, {"monthly", Cents(cost.monthly)}}; }

Json ToJson(const Costs& costs) {
  Json json = {{"now", ToJson(costs.now)}};
  for (const Scenario scenario : kScenarios)
    json[kScenarioKeys[scenario]] = ToJson(costs.after[scenario]);
  json["cheaper_mix"] = costs.mix ? ToJson(*costs.mix) : Json();
  if (!costs.mix_types.empty()) json["cheaper_mix"]["instance_types"] = costs.mix_types;
  return json;
}

}  // namespace

double Costs::Saving(Scenario scenario) const {
  const double left = after[scenario].monthly;
  return left < now.monthly ? now.monthly - left
                            : std::min(0.0, std::max(now.monthly, after[kToday].monthly) - left);
}

Json ToJson(const Bill& bill) {
  Json json = {{"currency", bill.currency}, {"sizes", bill.sizes}, {"priced_by", Json::object()}};
  for (size_t source = 0; source < bill.priced_by.size(); ++source) {
    if (bill.priced_by[source] > 0)
      json["priced_by"][kPriceSourceNames[source]] = bill.priced_by[source];
  }
  json.update(ToJson(bill.total));
  for (const Scenario scenario : kScenarios) {
    json[kScenarioKeys[scenario]].update({{"saving", Cents(bill.total.Saving(scenario))},
                                          {"unplaced_pods", bill.unplaced_pods[scenario]}});
  }
  json.update({{"pools", Json::array()}, {"suggestions", Json::array()}});
  for (const auto& [name, costs] : bill.pools)
    json["pools"].emplace_back(Json{{"name", name}}).update(ToJson(costs));
  for (const auto& [change, frees] : bill.suggestions)
    json["suggestions"].emplace_back(Json{{"change", change}}).update(ToJson(frees));
  return json;
}

}  // namespace vpa::capacity
