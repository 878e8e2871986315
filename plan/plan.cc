#include "plan/plan.h"

#include <cmath>

namespace vpa::plan {
namespace {

Json TotalJson(const Total& total, const Prices& prices) {
  Json json = Json::object();
  for (size_t i = 0; i < total.workloads.size(); ++i)
    json["workloads"][NameOf(static_cast<Status>(i))] = total.workloads[i];
  json.update({{"at_risk", total.at_risk},
               {"requested", SavingJson(total.requested, prices)},
               {"safe_saving", SavingJson(total.safe_saving, prices)},
               {"review_saving", SavingJson(total.review_saving, prices)}});
  return json;
}

Json ContainerJson(const Container& container) {
  Json json = {{"name", container.name},
               {"before", ToJson(container.before)},
               {"after", ToJson(container.after)},
               {"goal", ToJson(Resources{container.goal, model::kNoReading})},
               {"notes", container.notes}};
  if (container.injected) json["annotations"] = container.annotations;
  return json;
}

Json WorkloadJson(const Workload& workload, const Prices& prices) {
  const bool changes = !workload.change.containers.empty();
  Json json = {{"namespace", workload.ns},
               {"kind", workload.kind},
               {"name", workload.name},
               {"status", NameOf(workload.status)},
               {"reasons", workload.reasons},
               {"risks", workload.risks},
               {"history_hours", absl::ToInt64Hours(workload.history)},
               {"replicas", workload.replicas},
               {"replicas_after", workload.replicas_after},
               {"most_replicas", workload.most_replicas},
               {"requested", SavingJson(workload.requested, prices)},
               {"saving", SavingJson(workload.Saving(), prices)},
               {"containers", Json::array()},
               {"injected", Json::array()},
               {"change", changes ? ToJson(workload.change) : Json()},
               {"patch", changes ? PatchOf(workload.change) : Json()}};
  for (const Container& container : workload.containers) {
    json[container.injected ? "injected" : "containers"].push_back(ContainerJson(container));
  }
  if (workload.scaling) json["hpa"] = ToJson(*workload.scaling);
  return json;
}

}  // namespace

std::string_view NameOf(Status status) {
  constexpr std::string_view kNames[] = {"safe", "review", "wait", "keep"};
  return kNames[static_cast<int>(status)];
}

void Total::Add(const Workload& workload) {
  ++workloads[static_cast<int>(workload.status)];
  at_risk += workload.risks.empty() ? 0 : 1;
  for (const model::Resource resource : model::kResources) {
    requested[resource] += workload.requested[resource];
    (workload.status == Status::kSafe ? safe_saving : review_saving)[resource] +=
        workload.Saving()[resource];
  }
}

Total Plan::Sum() const {
  Total total;
  for (const Workload& workload : workloads) total.Add(workload);
  return total;
}

std::map<std::string, Total> Plan::Groups() const {
  std::map<std::string, Total> groups;
  for (const Workload& workload : workloads) {
    groups[group_by.empty() ? workload.ns
                            : std::string(workload.labels.Find(group_by).value_or(""))]
        .Add(workload);
  }
  return groups;
}

Json SavingJson(const model::PerResource<double>& units, const Prices& prices) {
  // Adding zero turns -0 into 0.
  const auto round = [](double value, double scale) {
    return std::round(value * scale) / scale + 0.0;
  };
  return {{"cpu_cores", round(units[model::kCpu], 1000)},
          {"memory_bytes", round(units[model::kMemory], 1)},
          {"monthly", round(prices.Monthly(units), 100)}};
}

std::string PlanJson(const Plan& plan) {
  const Prices& prices = plan.prices;
  Json json = {{"version", 1},
               {"time", plan.time},
               {"source", plan.source},
               {"warnings", plan.unseen},
               {"prices",
                {{"core_hour", prices.core_hour},
                 {"gib_hour", prices.gib_hour},
                 {"currency", prices.currency}}},
               {"bill", plan.bill ? ToJson(*plan.bill) : Json()},
               {"total", TotalJson(plan.Sum(), prices)},
               {"group_by", plan.group_by.empty() ? Json() : Json(plan.group_by)},
               {"groups", Json::array()},
               {"workloads", Json::array()}};
  if (plan.bill) json["bill"]["notes"] = plan.bill_notes;
  for (const auto& [name, total] : plan.Groups()) {
    json["groups"].emplace_back(Json{{"name", name}}).update(TotalJson(total, prices));
  }
  for (const Workload& workload : plan.workloads)
    json["workloads"].push_back(WorkloadJson(workload, prices));
  return ToText(json) + "\n";
}

}  // namespace vpa::plan
