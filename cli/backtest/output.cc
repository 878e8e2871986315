#include "cli/backtest/output.h"

#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "explain/units.h"

namespace vpa::cli {
namespace {

using backtest::ResourceScore;
using backtest::Result;
using backtest::Score;
using model::kResources;
using model::Resource;
using Cells = std::vector<std::string>;

// Two header lines, after the `leading` columns.
std::vector<Cells> Header(const Cells& leading) {
  std::vector<Cells> rows = {Cells(leading.size()), leading};
  rows[0].insert(rows[0].end(), {"CPU", "", "", "", "MEMORY", "", "", "OVERRUN", "RESIZES"});
  rows[1].insert(rows[1].end(), {"RESERVED", "/USED", "IDLE", "SHORT", "RESERVED", "/USED", "IDLE",
                                 "DAYS", "A DAY"});
  return rows;
}

Cells Row(const Result& result, Cells cells, const Score& score) {
  for (const Resource resource : kResources) {
    const std::optional<ResourceScore>& own = score.resources[resource];
    if (!own) {
      cells.insert(cells.end(), 4, "-");
      continue;
    }
    cells.insert(cells.end(), {explain::FormatUnits(resource, result.Average(own->requested_hours)),
                               absl::StrFormat("%.2fx", own->reserved),
                               absl::StrFormat("%.0f%%", own->idle * 100),
                               absl::StrFormat("%.1f%%", own->overrun * 100)});
  }
  cells.push_back(absl::StrFormat("%.2f", score.resizes_per_day));
  return cells;
}

void WriteResource(const Result& result, Resource resource, const ResourceScore* score,
                   JsonWriter& json) {
  const bool cpu = resource == model::kCpu;
  const auto write = [&](std::string_view name, double ResourceScore::* member, bool average) {
    json.Key(absl::StrCat(model::kResourceNames[resource], "_", name,
                          !average ? "" : (cpu ? "_cores" : "_bytes")));
    if (score == nullptr) {
      json.Null();
    } else {
      json.Double(average ? result.Average(score->*member) : score->*member);
    }
  };
  write("reserved", &ResourceScore::reserved, false);
  write("idle", &ResourceScore::idle, false);
  write(cpu ? "short" : "overrun_days", &ResourceScore::overrun, false);
  write("reserved", &ResourceScore::requested_hours, true);
  write("used", &ResourceScore::used_hours, true);
  write("idle", &ResourceScore::idle_hours, true);
}

void WriteScores(const Result& result, const std::vector<Score>& scores, JsonWriter& json) {
  json.BeginObject();
  for (size_t i = 0; i < scores.size(); ++i) {
    json.Key(result.contenders[i]);
    if (scores[i].containers == 0) {
      json.Null();
      continue;
    }
    json.BeginObject().Key("containers").Int(scores[i].containers);
    for (const Resource resource : kResources) {
      const std::optional<ResourceScore>& own = scores[i].resources[resource];
      WriteResource(result, resource, own ? &*own : nullptr, json);
    }
    json.Key("resizes_per_day").Double(scores[i].resizes_per_day).EndObject();
  }
  json.EndObject();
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

  std::vector<Cells> workloads = Header({"NAMESPACE", "WORKLOAD", "REQUESTS"});
  std::vector<Cells> totals = Header({"TOTAL", "CONTAINERS"});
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
      FormatTable(workloads, 3), "\n", summary, "\n", FormatTable(totals, 1),
      "\nRESERVED is the average request of all pods together; the other figures are "
      "means over containers.\n",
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
  return caveats;
}

std::string BacktestJson(const Result& result) {
  JsonWriter json;
  json.BeginObject().Key("version").Int(1);
  json.Key("rows").Int(result.rows).Key("from").Time(result.first).Key("to").Time(result.last);
  WriteScores(result, result.totals, json.Key("total"));
  json.Key("workloads").BeginArray();
  for (const backtest::WorkloadResult& workload : result.workloads) {
    json.BeginObject().Key("namespace").String(workload.ns).Key("workload").String(workload.name);
    WriteScores(result, workload.scores, json.Key("scores"));
    json.Key("containers").BeginArray();
    for (const backtest::ContainerResult& container : workload.containers) {
      json.BeginObject().Key("container").String(container.name);
      WriteScores(result, container.scores, json.Key("scores"));
      json.EndObject();
    }
    json.EndArray().EndObject();
  }
  return json.EndArray().EndObject().Take() + "\n";
}

}  // namespace vpa::cli
