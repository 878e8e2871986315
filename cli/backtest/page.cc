
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/backtest/output.h"
#include "cli/figures.h"
#include "explain/units.h"
#include "report/chart.h"

namespace vpa::cli {
namespace {

using backtest::ResourceScore;
using backtest::Result;
using backtest::Score;
using model::kResources;
using model::Resource;
using report::Colour;
using report::kUnknown;
using report::Unit;

// Of all timelines together, unless that leaves one with fewer than kFewestPoints.
constexpr int64_t kPointBudget = 500'000;
constexpr int64_t kFewestPoints = 24;

Colour ColourOf(std::string_view contender) {
  const absl::StatusOr<policy::Kind> kind = policy::ParsePolicy(contender);
  return kind.ok() ? cli::ColourOf(*kind) : Colour::kToday;
}

std::string Title(std::string_view contender) {
  return absl::AsciiStrToUpper(contender.substr(0, 1)).append(contender.substr(1));
}

// The highest of each `factor` points.
std::vector<float> Downsample(std::span<const float> points, int64_t factor) {
  std::vector<float> peaks((points.size() + factor - 1) / factor,
                           std::numeric_limits<float>::quiet_NaN());
  for (size_t i = 0; i < points.size(); ++i) {
    peaks[i / factor] = std::fmax(peaks[i / factor], points[i]);
  }
  return peaks;
}

class PageBuilder {
 public:
  PageBuilder(const Result& result, const Prices& prices)
      : result_(result), prices_(prices), last_(result.contenders.size() - 1) {}

  report::Section Section() const {
    report::Section section = {.figures = Figures(), .table = Table()};
    for (const Resource resource : kResources) {
      const std::string title(resource == model::kCpu ? "Cores" : "Memory");
      report::Comparison& reserved = section.comparisons.emplace_back(
          title + " reserved, on average", report::UnitOf(resource));
      AddBars(reserved, [&](const Score& score) { return Reserved(score, resource); });
      reserved.bars.push_back(
          {"Used", Average(result_.totals.back(), resource, &ResourceScore::used_amount)});
    }
    for (const Resource resource : kResources) {
      AddBars(section.comparisons.emplace_back(std::string(kOverrunTitles[resource]), Unit::kShare),
              [&](const Score& score) { return Overrun(score, resource); });
    }
    if (result_.totals.back().oom_kills) {
      AddBars(section.comparisons.emplace_back("OOM kills", Unit::kCount), [](const Score& score) {
        return score.oom_kills ? static_cast<double>(*score.oom_kills) : kUnknown;
      });
    }
    if (result_.totals.back().throttled) {
      AddBars(section.comparisons.emplace_back("Time throttled", Unit::kShare),
              [](const Score& score) { return score.throttled.value_or(kUnknown); });
    }
    return section;
  }

 private:
  static constexpr model::PerResource<std::string_view> kOverrunTitles = {
      "Samples with CPU above the request", "Days with memory above the request"};

  static double Average(const Score& score, Resource resource, double ResourceScore::* amount) {
    const std::optional<ResourceScore>& own = score.resources[resource];
    return own ? *own.*amount : kUnknown;
  }
  static double Reserved(const Score& score, Resource resource) {
    return Average(score, resource, &ResourceScore::requested_amount);
  }
  static double Overrun(const Score& score, Resource resource) {
    const std::optional<ResourceScore>& own = score.resources[resource];
    return own ? own->overrun : kUnknown;
  }

  // What is reserved today and under the last policy. Containers with no request would make the
  // policy look more expensive, so they are left out.
  struct Reservations {
    model::PerResource<double> before = {};
    model::PerResource<double> after = {};
  };
  void AddTo(Reservations& reserved, const backtest::WorkloadResult& workload) const {
    for (const backtest::ContainerResult& container : workload.containers) {
      for (const Resource resource : kResources) {
        const double before = Reserved(container.scores[0], resource);
        const double after = Reserved(container.scores[last_], resource);
        if (std::isnan(before + after)) continue;
        reserved.before[resource] += before;
        reserved.after[resource] += after;
      }
    }
  }
  double Saving(const Reservations& reserved) const {
    const double before = prices_.Monthly(reserved.before);
    return before > 0 ? before - prices_.Monthly(reserved.after) : kUnknown;
  }

  void AddBars(report::Comparison& comparison, absl::FunctionRef<double(const Score&)> of) const {
    for (size_t i = 0; i <= last_; ++i) {
      const std::string_view contender = result_.contenders[i];
      const double value = of(result_.totals[i]);
      if (!std::isnan(value))
        comparison.bars.push_back({Title(contender), value, ColourOf(contender)});
    }
  }

  std::vector<report::Figure> Figures() const {
    Reservations reserved;
    for (const backtest::WorkloadResult& workload : result_.workloads) AddTo(reserved, workload);
    const std::string_view policy = result_.contenders[last_];
    std::vector<report::Figure> figures;
    if (prices_.given()) {
      figures.push_back(SavingFigure(Saving(reserved), absl::StrCat(policy, " against today")));
    }
    for (const Resource resource : kResources) {
      figures.push_back(
          ChangeFigure(absl::StrCat(explain::kResourceTitles[resource], " with ", policy), resource,
                       reserved.before[resource], reserved.after[resource]));
    }
    figures.push_back({"Resizes a day", Unit::kNumber, result_.totals[last_].resizes_per_day,
                       absl::StrCat("for each container, with ", policy)});
    return figures;
  }

  report::Chart ChartOf(const backtest::ContainerResult& container, Resource resource) const {
    const backtest::Timeline& timeline = container.timeline;
    const int64_t points = std::max(kPointBudget / result_.containers, kFewestPoints);
    const int64_t factor = std::ssize(timeline.usage[resource]) / (points + 1) + 1;
    std::vector<std::vector<float>> values = {Downsample(timeline.usage[resource], factor)};
    values.reserve(last_ + 2);  // the lines point into it
    std::vector<report::Line> lines = {{"usage", Colour::kUsage, values.back()}};
    report::Chart chart = {resource == model::kCpu
                               ? "CPU of the busiest pod"
                               : "Memory of the fullest pod; ▲ would be an OOM kill at that limit"};
    for (size_t i = 0; i <= last_; ++i) {
      const std::optional<ResourceScore>& score = container.scores[i].resources[resource];
      if (!score) continue;
      const std::string_view contender = result_.contenders[i];
      values.push_back(Downsample(timeline.requests[i][resource], factor));
      lines.push_back({std::string(contender), ColourOf(contender), values.back()});
      chart.notes.push_back(
          absl::StrFormat("%s reserves %.2f times the usage, and is exceeded %s %.1f%% of %s.",
                          Title(contender), score->reserved, resource == model::kCpu ? "in" : "on",
                          score->overrun * 100, resource == model::kCpu ? "samples" : "days"));
    }
    chart.drawing =
        report::DrawTimeline(resource, timeline.start_ms, timeline.step_ms * factor, lines);
    return chart;
  }

  report::Row RowOf(const backtest::WorkloadResult& workload) const {
    report::Row row = {{workload.name, workload.ns}, {workload.ns + "/" + workload.name}};
    row.detail.subtitle = "Drag to zoom, and double-click to zoom out. Times are UTC.";
    Reservations reserved;
    AddTo(reserved, workload);
    for (const Resource resource : kResources) {
      for (const Score& score : workload.scores) row.cells.emplace_back(Reserved(score, resource));
      row.cells.emplace_back(ChangeOf(reserved.before[resource], reserved.after[resource]));
      row.cells.emplace_back(Overrun(workload.scores[last_], resource));
    }
    if (prices_.given()) row.cells.emplace_back(Saving(reserved));
    for (const backtest::ContainerResult& container : workload.containers) {
      row.detail.panels.push_back(
          {.title = "Container " + container.name,
           .charts = {ChartOf(container, model::kCpu), ChartOf(container, model::kMemory)}});
    }
    return row;
  }

  report::Table Table() const {
    report::Table table = {"workloads", {{"Workload"}, {"Namespace"}}};
    table.sort_by = table.columns.size();
    const std::string_view policy = result_.contenders[last_];
    for (const Resource resource : kResources) {
      const std::string group =
          absl::StrCat(explain::kResourceTitles[resource], " reserved, all pods");
      for (const std::string_view contender : result_.contenders) {
        table.columns.push_back({Title(contender), report::UnitOf(resource), group});
      }
      table.columns.push_back(
          {"Change", Unit::kChange, group, absl::StrCat("From today to ", policy)});
      table.columns.push_back({"Exceeded", Unit::kShare, group,
                               absl::StrCat(kOverrunTitles[resource], ", with ", policy)});
    }
    if (prices_.given()) {
      table.sort_by = table.columns.size();
      table.columns.push_back({"Saving a month", Unit::kMoney});
    }
    for (const backtest::WorkloadResult& workload : result_.workloads) {
      table.rows.push_back(RowOf(workload));
    }
    return table;
  }

  const Result& result_;
  const Prices& prices_;
  const size_t last_;  // the contender that headlines and changes are about
};

}  // namespace

report::Page BacktestPage(const Result& result, const Prices& prices) {
  report::Page page = {.title = "Backtest of requests", .currency = prices.currency};
  if (result.workloads.empty()) {
    page.notes.emplace_back("The history is empty.");
    return page;
  }
  page.subtitle = absl::StrCat(Count(std::ssize(result.workloads), "workload"), " and ",
                               Count(result.containers, "container"), ", replayed from ",
                               ShowTime(result.first), " to ", ShowTime(result.last));
  page.notes = BacktestCaveats(result);
  page.sections.push_back(PageBuilder(result, prices).Section());
  return page;
}

}  // namespace vpa::cli
