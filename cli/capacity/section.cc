#include "cli/capacity/section.h"

#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "explain/units.h"

namespace vpa::cli {
namespace {

using capacity::kRightSized;
using capacity::kToday;
using report::Unit;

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
    absl::StrAppend(out, move.pod->FullName(), " to ", move.to->name);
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

report::Section CapacitySection(const capacity::Analysis& analysis) {
  const auto nodes = static_cast<double>(analysis.totals.nodes);
  const auto today = static_cast<double>(analysis.totals.removable[kToday]);
  const auto sized = static_cast<double>(analysis.totals.removable[kRightSized]);
  report::Section section = {
      .title = "Nodes",
      .text = absl::StrCat("A node could go if its requests are at most ",
                           analysis.options.threshold * 100,
                           "% of its size and every pod has a place elsewhere. ",
                           absl::StrJoin(analysis.notes, " ")),
      .figures = {{"Nodes", Unit::kCount, nodes},
                  {"Could go today", Unit::kCount, today},
                  {"Could go when right-sized", Unit::kCount, sized, "",
                   sized > today ? report::Tone::kGood : report::Tone::kPlain}},
      .comparisons = {{"Nodes needed",
                       Unit::kCount,
                       {{"Running", nodes, report::Colour::kToday},
                        {"With today's requests", nodes - today, report::Colour::kUsage},
                        {"Right-sized", nodes - sized, report::Colour::kGood}}}},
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
