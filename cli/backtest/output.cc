#include "cli/backtest/output.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/json_number.h"
#include "cli/terminal.h"
#include "explain/units.h"
#include "overview/scaling.h"

namespace vpa::cli {
namespace {

using backtest::ResourceScore;
using backtest::Result;
using backtest::Score;
using model::kResources;
using model::Resource;
using Cells = std::vector<std::string>;

bool KnowsLimits(const Result& result) {
  return std::ranges::any_of(result.totals,
                             [](const Score& own) { return own.oom_kills || own.throttled; });
}

// Two header lines, after the `leading` columns.
std::vector<Cells> Header(const Result& result, const Cells& leading) {
  std::vector<Cells> rows = {Cells(leading.size()), leading};
  rows[0].insert(rows[0].end(), {"CPU", "", "", "", "MEMORY", "", "", "OVERRUN", "RESIZES"});
  rows[1].insert(rows[1].end(), {"RESERVED", "/USED", "IDLE", "SHORT", "RESERVED", "/USED", "IDLE",
                                 "DAYS", "A DAY"});
  if (!KnowsLimits(result)) return rows;
  rows[0].insert(rows[0].end(), {"OOM", "TIME"});
  rows[1].insert(rows[1].end(), {"KILLS", "THROTTLED"});
  return rows;
}

Cells Row(const Result& result, Cells cells, const Score& score) {
  for (const Resource resource : kResources) {
    const std::optional<ResourceScore>& own = score.resources[resource];
    if (!own) {
      cells.insert(cells.end(), 4, "-");
      continue;
    }
    cells.insert(cells.end(), {explain::FormatUnits(resource, own->requested_amount),
                               absl::StrFormat("%.2fx", own->reserved),
                               absl::StrFormat("%.0f%%", own->idle * 100),
                               absl::StrFormat("%.1f%%", own->overrun * 100)});
  }
  cells.push_back(absl::StrFormat("%.2f", score.resizes_per_day));
  if (!KnowsLimits(result)) return cells;
  cells.push_back(score.oom_kills ? absl::StrCat(*score.oom_kills) : "-");
  cells.push_back(score.throttled ? absl::StrFormat("%.1f%%", *score.throttled * 100) : "-");
  return cells;
}

std::string HpaTable(const Result& result) {
  std::vector<Cells> rows = {{"NAMESPACE", "UNDER AN HPA", "REQUESTS", "BOUNDS", "REPLICAS", "MEAN",
                              "AT MAX", "COST/TODAY"}};
  for (const backtest::WorkloadResult& workload : result.workloads) {
    for (size_t i = 0; i < workload.replicas.size(); ++i) {
      if (workload.scores[i].containers == 0) continue;
      const backtest::Replicas& own = workload.replicas[i];
      const double today = workload.scores[0].Cost();
      rows.push_back(
          {workload.ns, workload.name, std::string(result.contenders[i]),
           overview::ShowRange(workload.hpa->min, workload.hpa->max),
           overview::ShowRange(own.least, own.most), absl::StrFormat("%.1f", own.mean),
           absl::StrFormat("%.1f%%", own.at_max * 100),
           today > 0 ? absl::StrFormat("%.2fx", workload.scores[i].Cost() / today) : "-"});
    }
  }
  return rows.size() > 1 ? FormatTable(rows, 3) + "\n" : "";
}

Json HpaJson(const Result& result, const backtest::WorkloadResult& workload) {
  Json json = {{"name", workload.hpa->name},
               {"min_replicas", workload.hpa->min},
               {"max_replicas", workload.hpa->max}};
  for (size_t i = 0; i < workload.replicas.size(); ++i) {
    Json& own = json["replicas"][result.contenders[i]];  // null unless it was scored
    if (workload.scores[i].containers == 0) continue;
    const auto& [least, most, mean, at_max] = workload.replicas[i];
    own = {{"least", least},
           {"most", most},
           {"mean", JsonNumber(mean)},
           {"at_max", JsonNumber(at_max)},
           {"hourly_cost", JsonNumber(workload.scores[i].Cost())}};
  }
  return json;
}

// A resource that was not scored has null for each figure.
void AddResource(Resource resource, const Score& score, Json& json) {
  const bool cpu = resource == model::kCpu;
  const ResourceScore own = score.resources[resource].value_or(ResourceScore());
  const auto add = [&](std::string_view name, double value) {
    json[absl::StrCat(model::kResourceNames[resource], "_", name)] =
        score.resources[resource] ? JsonNumber(value) : Json();
  };
  add("reserved", own.reserved);
  add("idle", own.idle);
  add(cpu ? "short" : "overrun_days", own.overrun);
  add(cpu ? "reserved_cores" : "reserved_bytes", own.requested_amount);
  add(cpu ? "used_cores" : "used_bytes", own.used_amount);
  add(cpu ? "idle_cores" : "idle_bytes", own.idle_amount);
}

Json ToJson(const Result& result, const std::vector<Score>& scores) {
  Json json = Json::object();
  for (size_t i = 0; i < scores.size(); ++i) {
    Json& own = json[result.contenders[i]];  // null unless it was scored
    if (scores[i].containers == 0) continue;
    own["containers"] = scores[i].containers;
    for (const Resource resource : kResources) AddResource(resource, scores[i], own);
    own["resizes_per_day"] = JsonNumber(scores[i].resizes_per_day);
    own["oom_kills"] = scores[i].oom_kills ? Json(*scores[i].oom_kills) : Json();
    own["cpu_throttled"] = scores[i].throttled ? JsonNumber(*scores[i].throttled) : Json();
  }
  return json;
}

}  // namespace

std::string BacktestTable(const Result& result) {
  const auto minute = [](absl::Time time) {
    return absl::FormatTime("%Y-%m-%d %H:%M", time, absl::UTCTimeZone());
  };
  const std::string summary = absl::StrFormat(
      "Workloads: %d, containers: %d, rows: %d, from %s to %s UTC\n", result.workloads.size(),
      result.containers, result.rows, minute(result.first), minute(result.last));
  std::string caveats;
  for (const std::string& caveat : BacktestCaveats(result)) caveats += caveat + "\n";
  if (result.totals.back().containers == 0) return summary + caveats;

  std::vector<Cells> workloads = Header(result, {"NAMESPACE", "WORKLOAD", "REQUESTS"});
  std::vector<Cells> totals = Header(result, {"TOTAL", "CONTAINERS"});
  for (const backtest::WorkloadResult& workload : result.workloads) {
    for (size_t i = 0; i < result.contenders.size(); ++i) {
      if (workload.scores[i].containers == 0) continue;
      workloads.push_back(Row(result,
                              {workload.ns, workload.name, std::string(result.contenders[i])},
                              workload.scores[i]));
    }
  }
  for (size_t i = 0; i < result.contenders.size(); ++i) {
    const Score& total = result.totals[i];
    if (total.containers == 0) continue;
    totals.push_back(
        Row(result, {std::string(result.contenders[i]), absl::StrCat(total.containers)}, total));
  }
  return absl::StrCat(
      FormatTable(workloads, 3), "\n", HpaTable(result), summary, "\n", FormatTable(totals, 1),
      "\nRESERVED is the average request of all pods together, over each workload's own time; "
      "the other\nshares and ratios are means over containers.\n",
      caveats);
}

std::vector<std::string> BacktestCaveats(const Result& result) {
  const int64_t scored = result.totals.back().containers;
  if (scored == 0) {
    return {
        "Nothing was scored: no container has usage after its warm-up. Give a longer history, "
        "or shorten --warm-up."};
  }
  std::vector<std::string> caveats;
  if (scored < result.containers) {
    caveats.push_back(absl::StrCat("Containers left out for having no usage after their warm-up: ",
                                   result.containers - scored, "."));
  }
  if (result.totals[0].containers == 0) {
    caveats.emplace_back("The history has no requests, so today's are not compared.");
  } else if (result.totals[0].containers < scored) {
    caveats.emplace_back("Today's figures cover only the containers that have requests.");
  }
  if (!result.with_hpas &&
      std::ranges::any_of(result.workloads, [](const auto& own) { return !!own.hpa; })) {
    caveats.emplace_back("HPAs are simulated, but the policies ignore them; add --with-hpas.");
  }
  return caveats;
}

std::string BacktestJson(const Result& result) {
  Json json = {{"version", 1}, {"rows", result.rows}, {"from", result.first}, {"to", result.last}};
  json["total"] = ToJson(result, result.totals);
  json["workloads"] = Json::array();
  for (const backtest::WorkloadResult& workload : result.workloads) {
    Json containers = Json::array();
    for (const backtest::ContainerResult& one : workload.containers) {
      containers.push_back({{"container", one.name}, {"scores", ToJson(result, one.scores)}});
    }
    json["workloads"].push_back({{"namespace", workload.ns},
                                 {"workload", workload.name},
                                 {"scores", ToJson(result, workload.scores)},
                                 {"containers", containers}});
    if (workload.hpa) json["workloads"].back()["hpa"] = HpaJson(result, workload);
  }
  return ToText(json) + "\n";
}

}  // namespace vpa::cli
