#include "cli/capacity/text.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "explain/units.h"

namespace vpa::cli {
namespace {

using capacity::Analysis;
using capacity::kRightSized;
using capacity::kToday;
using Rows = std::vector<std::vector<Cell>>;

std::string Percents(double today, double right_sized) {
  return absl::StrFormat("%.0f%% -> %3.0f%%", 100 * today, 100 * right_sized);
}

std::string PoolTable(const Analysis& analysis) {
  Rows rows = {{{"POOL"}, {"MIN"}, {"NODES"}, {"CPU"}, {"MEMORY"}, {"COULD GO"}}};
  for (const auto& [name, result] : analysis.pools) {
    const auto& [nodes, use, removable] = result.totals;
    const std::string minima[] = {"?", "fixed", absl::StrCat(result.pool.bounds.min)};
    rows.push_back({{name},
                    {minima[static_cast<size_t>(result.pool.scaling)]},
                    {absl::StrCat(nodes)},
                    {Percents(use[kToday].cpu(), use[kRightSized].cpu())},
                    {Percents(use[kToday].memory(), use[kRightSized].memory())},
                    {absl::StrCat(removable[kToday], " -> ", removable[kRightSized])}});
  }
  return FormatTable(rows, "l");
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
std::string Details(const Analysis& analysis, bool with_moves) {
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
      if (!with_moves) continue;
      for (const auto& [pod, to] : verdict.moves) {
        line(when, absl::StrCat("pod ", pod->FullName(), " moves to ", to->name));
      }
    }
  }
  return text.empty() ? "" : "\nDetails\n" + text;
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

}  // namespace

std::string CapacityText(const Analysis& analysis, bool wide) {
  constexpr std::string_view kMeasures[] = {"the larger of CPU and memory", "CPU", "memory"};
  std::string text = absl::StrCat(PoolTable(analysis), "\n", NodeTable(analysis),
                                  Details(analysis, wide), MemoryAdvice(analysis), "\n");
  for (const std::string& note : analysis.notes)
    absl::StrAppend(&text, Paint(Style::kDim, note), "\n");
  absl::StrAppendFormat(&text,
                        "Judged on %s at %g. %d of %d pods have a recommendation.\n"
                        "Of %d nodes, %d could go today and %d with recommendations applied.\n",
                        kMeasures[static_cast<size_t>(analysis.options.measure)],
                        analysis.options.threshold, analysis.recommended_pods, analysis.pods,
                        analysis.totals.nodes, analysis.totals.removable[kToday],
                        analysis.totals.removable[kRightSized]);
  return text;
}

}  // namespace vpa::cli
