#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/capacity/bill_output.h"
#include "cli/figures.h"
#include "cli/plan/output.h"
#include "cli/plan/wording.h"
#include "explain/units.h"
#include "report/chart.h"

namespace vpa::cli {
namespace {

using explain::kResourceTitles;
using model::kResources;
using model::Resource;
using plan::Container;
using plan::Plan;
using plan::Status;
using plan::Workload;
using report::Colour;
using report::kUnknown;
using report::Unit;

// A limit further above the rest of its chart would flatten that, so only the notes give it.
constexpr double kHighestLimitDrawn = 3;

std::string WithArrows(std::string_view text) {
  return absl::StrReplaceAll(text, {{" -> ", " → "}});
}

std::string Draw(const Container& container, Resource resource) {
  const plan::Timeline& timeline = container.timeline;
  const std::vector<float>& used = timeline.usage[resource];
  if (timeline.step_ms == 0 || used.empty()) return "";
  std::vector<report::Line> lines = {{"usage", Colour::kUsage, used}};
  std::array<std::vector<float>, 3> levels;  // the lines point into them
  double highest = 0;
  for (const float value : used) highest = std::fmax(highest, value);
  const auto add = [&](std::string label, Colour colour, model::Amount amount) {
    if (amount < 0) return;
    const double units = model::InUnits(resource, amount);
    highest = std::max(highest, units);
    std::vector<float>& level = levels[lines.size() - 1];
    level.assign(used.size(), static_cast<float>(units));
    lines.push_back({std::move(label), colour, level});
  };
  const model::Amount before = container.before[plan::kRequests][resource];
  const model::Amount after = container.after[plan::kRequests][resource];
  const model::Amount limit = container.after[plan::kLimits][resource];
  add(before == after ? "request" : "old request", Colour::kToday, before);
  if (after != before) add("new request", Colour::kAdaptive, after);
  if (model::InUnits(resource, limit) <= kHighestLimitDrawn * highest) {
    add(limit == container.before[plan::kLimits][resource] ? "limit" : "new limit", Colour::kBad,
        limit);
  }
  return report::DrawTimeline(resource, timeline.start_ms, timeline.step_ms, lines);
}

report::Panel PanelOf(const Container& container) {
  report::Panel panel = {(container.injected ? "Injected sidecar " : "Container ") + container.name,
                         absl::StrJoin(container.notes, "; ")};
  for (const Resource resource : kResources) {
    std::string request = "Request: " + ShowResize(container, plan::kRequests, resource);
    if (IsStep(container, resource))
      absl::StrAppend(&request, ", a step towards ",
                      plan::Spell(resource, container.goal[resource]));
    panel.charts.push_back(
        {resource == model::kCpu ? "CPU of the busiest pod"
                                 : "Memory of the fullest pod; ▲ marks usage above a line",
         Draw(container, resource),
         {WithArrows(request),
          WithArrows("Limit: " + ShowResize(container, plan::kLimits, resource))}});
  }
  if (!container.annotations.empty())
    panel.charts.push_back(
        {.title = "Annotations for the pod template", .notes = ShowAnnotations(container)});
  return panel;
}

report::Detail DetailOf(const Workload& workload) {
  report::Detail detail = {TitleOf(workload), "Plan: " + ShowStatus(workload.status) + "."};
  if (workload.history > absl::ZeroDuration())
    absl::StrAppend(&detail.subtitle, " From ", ShowSpan(workload.history),
                    " of history. Times are UTC.");
  if (!workload.risks.empty())
    detail.panels.push_back({"At risk", absl::StrJoin(workload.risks, "; ")});
  if (!workload.reasons.empty())
    detail.panels.push_back({"Why", absl::StrJoin(workload.reasons, " ")});
  if (workload.scaling) detail.panels.push_back({"Replicas", WithArrows(ShowReplicas(workload))});
  for (const Container& container : workload.containers)
    detail.panels.push_back(PanelOf(container));
  return detail;
}

// "2 OOM kills +1".
std::string FirstRisk(const Workload& workload) {
  const std::vector<std::string>& risks = workload.risks;
  if (risks.empty()) return "";
  return risks.size() == 1 ? risks[0] : absl::StrCat(risks[0], " +", risks.size() - 1);
}

report::Table WorkloadTable(const Plan& plan) {
  report::Table table = {"workloads", {{"Workload"}, {"Namespace"}}};
  if (!plan.group_by.empty()) table.columns.push_back({plan.group_by});
  table.columns.push_back({"Plan"});
  std::set<std::string> risks;
  for (const Workload& workload : plan.workloads)
    risks.insert(workload.risks.begin(), workload.risks.end());
  table.columns.push_back({.title = "Risk", .alarms = {risks.begin(), risks.end()}});
  for (const Resource resource : kResources) {
    const std::string group = absl::StrCat(kResourceTitles[resource], " requests, all pods");
    table.columns.insert(table.columns.end(), {{"Today", report::UnitOf(resource), group},
                                               {"Planned", report::UnitOf(resource), group},
                                               {"Change", Unit::kChange, group}});
  }
  if (plan.prices.given()) {
    table.columns.insert(table.columns.end(), {{"Safe", Unit::kMoney, "Freed a month"},
                                               {"If reviewed", Unit::kMoney, "Freed a month"}});
  }
  for (const Workload& workload : plan.workloads) {
    std::vector<report::Value> cells = {workload.name, workload.ns};
    if (!plan.group_by.empty())
      cells.emplace_back(std::string(workload.labels.Find(plan.group_by).value_or("")));
    cells.insert(cells.end(), {ShowStatus(workload.status), FirstRisk(workload)});
    for (const Resource resource : kResources) {
      const double before = workload.requested[resource];
      const double after = ProposesChange(workload) ? workload.planned[resource] : kUnknown;
      cells.insert(cells.end(), {before, after, ChangeOf(before, after)});
    }
    for (const Status status : {Status::kSafe, Status::kReview}) {
      if (plan.prices.given())
        cells.emplace_back(workload.status == status ? plan.prices.Monthly(workload.Saving())
                                                     : kUnknown);
    }
    table.rows.push_back({std::move(cells), DetailOf(workload)});
  }
  return table;
}

report::Table GroupTable(const Plan& plan) {
  report::Table table = {"groups", {{plan.group_by.empty() ? "Namespace" : plan.group_by}}};
  for (const char* title : {"At risk", "Safe", "Review", "Wait", "Keep"})
    table.columns.push_back({title, Unit::kCount, "Workloads"});
  for (const Resource resource : kResources) {
    const std::string group = absl::StrCat(kResourceTitles[resource], " requests");
    table.columns.insert(table.columns.end(), {{"Today", report::UnitOf(resource), group},
                                               {"Safely freed", report::UnitOf(resource), group}});
  }
  if (plan.prices.given()) {
    table.sort_by = table.columns.size() + 1;
    for (const char* title : {"Cost today", "Safely freed", "If reviewed"})
      table.columns.push_back({title, Unit::kMoney, "A month"});
  }
  for (const auto& [name, total] : plan.Groups()) {
    std::vector<report::Value> cells = {name.empty() ? "(none)" : name,
                                        static_cast<double>(total.at_risk)};
    for (const int64_t count : total.workloads) cells.emplace_back(static_cast<double>(count));
    for (const Resource resource : kResources)
      cells.insert(cells.end(), {total.requested[resource], total.safe_saving[resource]});
    for (const auto& units : {total.requested, total.safe_saving, total.review_saving}) {
      if (plan.prices.given()) cells.emplace_back(plan.prices.Monthly(units));
    }
    table.rows.push_back({std::move(cells)});
  }
  return table;
}

std::vector<report::Figure> Figures(const Plan& plan) {
  const plan::Total total = plan.Sum();
  const auto [safe, review, wait, keep] = total.workloads;
  std::vector<report::Figure> figures = {
      {"At risk", Unit::kCount, static_cast<double>(total.at_risk), "listed first",
       total.at_risk > 0 ? report::Tone::kBad : report::Tone::kPlain},
      {"Safe to change", Unit::kCount, static_cast<double>(safe),
       absl::StrCat(review, " for review, ", wait, " waiting")}};
  if (plan.bill) figures.push_back(NodeSavingFigure(*plan.bill));
  if (plan.prices.given())
    figures.push_back(FreedFigure(plan.prices.Monthly(total.safe_saving), "by the safe changes"));
  for (const Resource resource : kResources) {
    const double before = total.requested[resource];
    figures.push_back(ChangeFigure(absl::StrCat(kResourceTitles[resource], " requests"), resource,
                                   before, before - total.safe_saving[resource]));
  }
  return figures;
}

}  // namespace

report::Page PlanPage(const Plan& plan) {
  report::Page page = {"Plan for requests and limits", ShowScope(plan), plan.unseen,
                       plan.prices.currency};
  if (plan.workloads.empty()) return page;
  page.sections.push_back({.figures = Figures(plan), .table = WorkloadTable(plan)});
  if (plan.bill) {
    page.sections.push_back(BillSection(*plan.bill));
    absl::StrAppend(&page.sections.back().text, " ", absl::StrJoin(plan.bill_notes, " "));
  }
  page.sections.push_back(
      {.title = "Totals by " + (plan.group_by.empty() ? "namespace" : plan.group_by),
       .text = ShowPrices(plan),
       .table = GroupTable(plan)});
  return page;
}

}  // namespace vpa::cli
