#include "cli/capacity/output.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/capacity/bill_output.h"
#include "cli/terminal.h"
#include "explain/units.h"

namespace vpa::cli {
namespace {

using capacity::Analysis;
using capacity::kRightSized;
using capacity::kToday;
using report::Unit;
using Rows = std::vector<std::vector<Cell>>;

std::string Percents(double today, double right_sized) {
  return absl::StrFormat("%.0f%% -> %3.0f%%", 100 * today, 100 * right_sized);
}

std::string PoolTable(const Analysis& analysis) {
  Rows rows = {{{"POOL"}, {"RULES"}, {"MIN"}, {"NODES"}, {"CPU"}, {"MEMORY"}, {"COULD GO"}}};
  for (const auto& [name, result] : analysis.pools) {
    const auto& [nodes, use, removable] = result.totals;
    const std::string minima[] = {"?", "fixed", absl::StrCat(result.pool.bounds.min)};
    rows.push_back({{name},
                    {result.pool.karpenter ? "Karpenter" : "autoscaler"},
                    {minima[static_cast<size_t>(result.pool.scaling)]},
                    {absl::StrCat(nodes)},
                    {Percents(use[kToday].cpu(), use[kRightSized].cpu())},
                    {Percents(use[kToday].memory(), use[kRightSized].memory())},
                    {absl::StrCat(removable[kToday], " -> ", removable[kRightSized])}});
  }
  return FormatTable(rows, "ll");
}

std::string NodeTable(const Analysis& analysis) {
  Rows rows = {{{"NODE"}, {"POOL"}, {"CPU"}, {"MEMORY"}, {"TODAY"}, {"RIGHT-SIZED"}}};
  const auto outcome = [](const capacity::Verdict& verdict) {
    return verdict.removable() ? Cell{"could go", Style::kGreen}
                               : Cell{absl::StrCat("stays: ", verdict.reason)};
  };
  for (const capacity::NodeResult& result : analysis.nodes) {
    const auto& [today, sized] = result.verdicts;
    rows.push_back({{result.node->name},
                    {result.pool.empty() ? "-" : result.pool},
                    {Percents(today.utilization.cpu(), sized.utilization.cpu())},
                    {Percents(today.utilization.memory(), sized.utilization.memory())},
                    outcome(today),
                    outcome(sized)});
  }
  return FormatTable(rows, "llrrll");
}

// The table says enough of a node that is simply busy.
std::string Details(const Analysis& analysis) {
  std::string text;
  for (const capacity::NodeResult& result : analysis.nodes) {
    const bool same = result.verdicts[kToday].detail == result.verdicts[kRightSized].detail;
    const auto line = [&](std::string_view when, std::string_view what) {
      absl::StrAppend(&text, "  ", Printable(absl::StrCat(result.node->name, when, ": ", what)),
                      "\n");
    };
    for (const capacity::Scenario scenario : capacity::kScenarios) {
      const capacity::Verdict& verdict = result.verdicts[scenario];
      const std::string_view when = scenario == kToday ? " today" : " right-sized";
      if (!verdict.removable() && verdict.reason != "NotUnderutilized" &&
          (!same || scenario == kToday)) {
        line(same ? "" : when, verdict.detail);
      }
    }
  }
  return text.empty() ? "" : "\nDetails\n" + text;
}

std::string StepList(const Analysis& analysis, capacity::Scenario scenario) {
  const capacity::Steps& steps = analysis.steps[scenario];
  std::string text;
  const auto line = [&](const auto&... parts) {
    absl::StrAppend(&text, "  ", Printable(absl::StrCat(parts...)), "\n");
  };
  const auto moves = [&](const capacity::NodeResult& result) {
    for (const auto& [pod, to] : result.verdicts[scenario].moves)
      line("  pod ", pod->FullName(), " moves to ", to);
  };
  for (const auto& [name, like] : steps.added_nodes)
    line(name, " starts, like ", analysis.nodes[like].node->name);
  absl::flat_hash_map<const capacity::Node*, const capacity::NodeResult*> results;
  for (const capacity::NodeResult& result : analysis.nodes) {
    results[result.node] = &result;
    if (result.verdicts[scenario].removable() || result.verdicts[scenario].moves.empty()) continue;
    line(result.node->name, " is overfilled");
    moves(result);
  }
  for (const auto& [pod, to] : steps.added_pods)
    line(pod->node.empty() ? "the waiting pod " : "a new replica of ", pod->FullName(), " goes to ",
         to);
  for (const capacity::Node* node : steps.drains) {
    line(node->name, " is drained");
    moves(*results.at(node));
  }
  if (text.empty()) return "";
  return absl::StrCat("\nSteps ", scenario == kToday ? "today" : "once right-sized", "\n", text);
}

std::string BillText(const capacity::Bill& bill) {
  std::vector<std::vector<std::string>> rows = BillRows(bill);
  for (std::string& title : rows[0]) absl::AsciiStrToUpper(&title);
  std::string text =
      absl::StrCat("\nThe bill for a month, with the number of nodes\n", FormatTable(rows, 1));
  for (const std::string& line : ShowMixes(bill)) text += Wrap(Printable(line), "");
  if (!bill.suggestions.empty()) text += "\nTo free more, if the workloads can bear it\n";
  for (const std::string& line : ShowSuggestions(bill)) text += Wrap(Printable(line), "  ");
  return text;
}

std::string MemoryAdvice(const Analysis& analysis) {
  std::string text;
  for (const capacity::NodeResult& result : analysis.nodes) {
    if (!result.advice) continue;
    const auto& [excess, cuts, enough] = *result.advice;
    const char* const partly = cuts.empty() ? "no recommendation helps" : "these give only part";
    absl::StrAppendFormat(&text, "  %s needs %s less requested; %s\n", Printable(result.node->name),
                          explain::ShowBytes(excess), enough ? "these would do" : partly);
    for (const auto& [pod, from, to] : cuts) {
      absl::StrAppendFormat(&text, "    %s  %s -> %s\n", Printable(pod->FullName()),
                            explain::ShowBytes(from), explain::ShowBytes(to));
    }
  }
  if (text.empty()) return "";
  return absl::StrFormat("\nOnly memory keeps these above the autoscaler's own threshold of %g\n%s",
                         analysis.options.autoscaler_threshold, text);
}

constexpr const char* kScenarioNames[] = {"Today", "Right-sized"};

// "stays: not underutilized" from the reason "NotUnderutilized".
std::string Outcome(const capacity::Verdict& verdict) {
  if (verdict.removable()) return "could go";
  std::string words = "stays:";
  for (const char c : verdict.reason) {
    if (absl::ascii_isupper(c)) words += ' ';
    words += absl::ascii_tolower(c);
  }
  return words;
}

std::string Explanation(const capacity::Verdict& verdict) {
  if (!verdict.removable()) return absl::StrCat("It stays: ", verdict.detail, ".");
  if (verdict.moves.empty()) return "It could go, and no pod has to move.";
  const auto describe = [](std::string* out, const capacity::Move& move) {
    absl::StrAppend(out, move.pod->FullName(), " to ", move.to);
  };
  return absl::StrCat("It could go, by moving ", absl::StrJoin(verdict.moves, ", ", describe), ".");
}

report::Panel AdvicePanel(const capacity::MemoryAdvice& advice) {
  std::string text =
      absl::StrCat("The autoscaler would consider it with ", explain::ShowBytes(advice.excess),
                   " less requested. Recommendations ",
                   advice.enough ? "achieve that." : "do not achieve that.");
  for (const auto& [pod, from, to] : advice.cuts) {
    absl::StrAppend(&text, " ", pod->FullName(), ": ", explain::ShowBytes(from), " to ",
                    explain::ShowBytes(to), ".");
  }
  return {"Only memory keeps it", std::move(text)};
}

report::Row RowOf(const capacity::NodeResult& result) {
  report::Row row = {.cells = {result.node->name, result.pool},
                     .detail = {.title = result.node->name, .subtitle = result.pool}};
  for (const capacity::Scenario scenario : capacity::kScenarios) {
    const capacity::Verdict& verdict = result.verdicts[scenario];
    row.cells.insert(row.cells.end(),
                     {verdict.utilization.cpu(), verdict.utilization.memory(), Outcome(verdict)});
    row.detail.panels.push_back({kScenarioNames[scenario], Explanation(verdict)});
  }
  if (result.advice) row.detail.panels.push_back(AdvicePanel(*result.advice));
  return row;
}

}  // namespace

std::string CapacityText(const Analysis& analysis, bool wide) {
  constexpr std::string_view kMeasures[] = {"the larger of CPU and memory", "CPU", "memory"};
  std::string text = absl::StrCat(PoolTable(analysis), "\n", NodeTable(analysis), Details(analysis),
                                  MemoryAdvice(analysis));
  if (wide) absl::StrAppend(&text, StepList(analysis, kToday), StepList(analysis, kRightSized));
  absl::StrAppend(&text, BillText(analysis.bill), "\n");
  for (const std::string& note : analysis.notes)
    absl::StrAppend(&text, Paint(Style::kDim, note), "\n");
  absl::StrAppendFormat(&text,
                        "Judged on %s at %g. %d of %d pods have a recommendation.\n"
                        "Of %d nodes, %d could go today and %d with recommendations applied.\n",
                        kMeasures[static_cast<size_t>(analysis.options.measure)],
                        analysis.options.threshold, analysis.recommended_pods, analysis.pods,
                        analysis.totals.nodes, analysis.totals.removable[kToday],
                        analysis.totals.removable[kRightSized]);
  for (const std::string& sentence : ShowSaving(analysis.bill))
    absl::StrAppend(&text, Paint(Style::kBold, sentence), "\n");
  return text + Wrap(Printable(ShowPriceSources(analysis.bill)), "");
}

report::Section CapacitySection(const capacity::Analysis& analysis) {
  const auto nodes = static_cast<double>(analysis.totals.nodes);
  const auto today = static_cast<double>(analysis.totals.removable[kToday]);
  const auto sized = static_cast<double>(analysis.totals.removable[kRightSized]);
  const auto needed = [&](capacity::Scenario scenario) {
    return static_cast<double>(analysis.bill.total.after[scenario].nodes);
  };
  report::Section section = {
      .title = "Nodes",
      .text = absl::StrCat("A node could go if every pod has a place elsewhere and, unless it is "
                           "Karpenter's, its requests are at most ",
                           analysis.options.threshold * 100, "% of its size. ",
                           absl::StrJoin(analysis.notes, " ")),
      .figures = {{"Nodes", Unit::kCount, nodes},
                  {"Could go today", Unit::kCount, today},
                  {"Could go when right-sized", Unit::kCount, sized, "",
                   sized > today ? report::Tone::kGood : report::Tone::kPlain}},
      .comparisons = {{"Nodes needed",
                       Unit::kCount,
                       {{"Running", nodes, report::Colour::kToday},
                        {"With today's requests", needed(kToday), report::Colour::kUsage},
                        {"Right-sized", needed(kRightSized), report::Colour::kGood}}}},
      .table = {.row_name = "nodes", .columns = {{"Node"}, {"Pool"}}}};
  for (const char* group : kScenarioNames) {
    section.table.columns.insert(section.table.columns.end(), {{"CPU", Unit::kShare, group},
                                                               {"Memory", Unit::kShare, group},
                                                               {"Outcome", Unit::kText, group}});
  }
  for (const capacity::NodeResult& result : analysis.nodes)
    section.table.rows.push_back(RowOf(result));
  return section;
}

}  // namespace vpa::cli
