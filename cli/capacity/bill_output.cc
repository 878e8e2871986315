#include "cli/capacity/bill_output.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/figures.h"

namespace vpa::cli {
namespace {

using capacity::Bill;
using capacity::Cost;
using capacity::Costs;
using capacity::kHalfCent;
using capacity::kRightSized;
using capacity::kToday;
using report::Unit;

constexpr const char* kStages[] = {"Now", "Without removable", "Right-sized", "Cheaper mix"};

std::string Money(const Bill& bill, double amount) { return ShowMoney(bill.currency, amount); }

std::string PoolName(const std::string& name) { return name.empty() ? "(no pool)" : name; }

// By kStages.
std::vector<Cost> Stages(const Bill& bill, const Costs& costs) {
  std::vector<Cost> stages = {costs.now, costs.after[kToday], costs.after[kRightSized]};
  if (bill.total.mix) stages.push_back(costs.mix.value_or(costs.after[kRightSized]));
  return stages;
}

// "3 of 9 nodes go".
std::string ShowNodeChange(const Costs& costs) {
  const int64_t fewer = costs.now.nodes - costs.after[kRightSized].nodes;
  if (fewer < 0) return "pods need " + Count(-fewer, "more node");
  if (fewer == 0) return "the number of nodes stays at " + absl::StrCat(costs.now.nodes);
  return absl::StrCat(fewer, " of ", costs.now.nodes, fewer == 1 ? " nodes goes" : " nodes go");
}

}  // namespace

std::vector<std::string> ShowSaving(const Bill& bill) {
  const Costs& total = bill.total;
  const double saving = total.Saving(kRightSized);
  std::string text = absl::StrCat("With ", bill.sizes, ", ", ShowNodeChange(total));
  if (saving >= kHalfCent) {
    absl::StrAppend(&text, ", which saves ", Money(bill, saving), " of ",
                    Money(bill, total.now.monthly), " a month.");
  } else if (saving <= -kHalfCent) {
    absl::StrAppend(&text, ", which adds ", Money(bill, -saving), " a month.");
  } else {
    absl::StrAppend(&text, ", and no money is saved.");
  }
  if (const int64_t unplaced = bill.unplaced_pods[kRightSized]; unplaced > 0)
    absl::StrAppend(&text, " But at least ", Count(unplaced, "pod"),
                    " would fit no node, and a larger one costs more.");
  std::vector<std::string> sentences = {text};
  if (const double today = total.Saving(kToday); today >= kHalfCent) {
    sentences.push_back(absl::StrCat("With today's requests, nodes for ", Money(bill, today),
                                     " a month could go already."));
  }
  if (total.mix) {
    sentences.push_back(absl::StrCat(
        "Other instance types would save ",
        Money(bill, total.after[kRightSized].monthly - total.mix->monthly), " a month more."));
  }
  return sentences;
}

std::string ShowPriceSources(const Bill& bill) {
  const std::string rates =
      absl::StrFormat("%s%.3g a core-hour and %s%.3g a GiB-hour", bill.currency, bill.core_hour,
                      bill.currency, bill.gib_hour);
  const std::string sources[] = {"the price table", "OpenCost", "the given rates of " + rates,
                                 "default rates of " + rates};
  std::vector<std::string> parts;
  for (size_t source = 0; source < bill.priced_by.size(); ++source) {
    if (bill.priced_by[source] > 0)
      parts.push_back(
          absl::StrCat(sources[source], " for ", Count(bill.priced_by[source], "node")));
  }
  return absl::StrCat("Prices: ", absl::StrJoin(parts, "; "), ".",
                      bill.priced_by.back() > 0 ? " For your own, give --prices." : "");
}

std::vector<std::vector<std::string>> BillRows(const Bill& bill) {
  std::vector<std::vector<std::string>> rows = {{"Pool"}};
  rows[0].insert(rows[0].end(), kStages, kStages + Stages(bill, bill.total).size());
  const auto add = [&](std::string name, const Costs& costs) {
    rows.push_back({std::move(name)});
    for (const Cost& cost : Stages(bill, costs))
      rows.back().push_back(absl::StrCat(Money(bill, cost.monthly), " (", cost.nodes, ")"));
  };
  for (const auto& [name, costs] : bill.pools) add(PoolName(name), costs);
  if (bill.pools.size() > 1) add("Total", bill.total);
  return rows;
}

std::vector<std::string> ShowMixes(const Bill& bill) {
  std::vector<std::string> lines;
  const auto show = [](std::string* out, const auto& type) {
    absl::StrAppend(out, type.second, " ", type.first.empty() ? "of no known type" : type.first);
  };
  for (const auto& [name, costs] : bill.pools) {
    if (!costs.mix) continue;
    lines.push_back(absl::StrCat("The cheaper mix of ", name, " is ",
                                 absl::StrJoin(costs.mix_types, ", ", show), "."));
  }
  return lines;
}

std::vector<std::string> ShowSuggestions(const Bill& bill) {
  std::vector<std::string> lines;
  lines.reserve(bill.suggestions.size());
  for (const auto& [change, frees] : bill.suggestions) {
    lines.push_back(absl::StrCat(change, " That frees ",
                                 frees.nodes > 0 ? Count(frees.nodes, "more node") + " and " : "",
                                 Money(bill, frees.monthly), " a month."));
  }
  return lines;
}

report::Figure NodeSavingFigure(const Bill& bill) {
  const double today = bill.total.Saving(kToday);
  report::Figure figure =
      SavingFigure(bill.total.Saving(kRightSized),
                   ShowNodeChange(bill.total) +
                       (today >= kHalfCent ? "; " + Money(bill, today) + " needs no change" : ""));
  if (std::abs(bill.total.Saving(kRightSized)) < kHalfCent) figure.tone = report::Tone::kPlain;
  return figure;
}

report::Section BillSection(const Bill& bill) {
  constexpr report::Colour kColours[] = {report::Colour::kToday, report::Colour::kUsage,
                                         report::Colour::kGood, report::Colour::kAdaptive};
  std::vector<std::string> sentences = ShowSaving(bill);
  std::ranges::move(ShowMixes(bill), std::back_inserter(sentences));
  sentences.push_back(ShowPriceSources(bill));
  report::Section section = {.title = "The bill",
                             .text = absl::StrJoin(sentences, " "),
                             .comparisons = {{"Cost of the nodes, a month", Unit::kMoney}},
                             .table = {.row_name = "pools", .columns = {{"Pool"}}}};
  for (const auto& [change, frees] : bill.suggestions)
    section.figures.push_back({"Could free a month", Unit::kMoney, frees.monthly, change});
  const std::vector<Cost> totals = Stages(bill, bill.total);
  for (size_t stage = 0; stage < totals.size(); ++stage) {
    section.comparisons[0].bars.push_back({kStages[stage], totals[stage].monthly, kColours[stage]});
    section.table.columns.insert(
        section.table.columns.end(),
        {{"Nodes", Unit::kCount, kStages[stage]}, {"A month", Unit::kMoney, kStages[stage]}});
  }
  for (const auto& [name, costs] : bill.pools) {
    std::vector<report::Value> cells = {PoolName(name)};
    for (const Cost& cost : Stages(bill, costs))
      cells.insert(cells.end(), {static_cast<double>(cost.nodes), cost.monthly});
    section.table.rows.push_back({std::move(cells)});
  }
  return section;
}

}  // namespace vpa::cli
