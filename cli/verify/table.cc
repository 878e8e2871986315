#include "cli/verify/table.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/figures.h"
#include "cli/terminal.h"

namespace vpa::cli {
namespace {

using verify::Finding;
using verify::Verdict;
using Units = model::PerResource<double>;

Cell VerdictCell(Verdict verdict) {
  constexpr Style kStyles[] = {Style::kRed,   Style::kYellow, Style::kCyan, Style::kYellow,
                               Style::kGreen, Style::kPlain,  Style::kDim,  Style::kDim};
  const auto index = static_cast<size_t>(verdict);
  return {absl::StrReplaceAll(verify::kVerdictNames[index], {{"_", " "}}), kStyles[index]};
}

std::string TitleOf(const verify::Promise& promise) {
  return WorkloadTitle(promise.change.ns, promise.kind, promise.name);
}

Cell CheckCell(const verify::Check& check) {
  const bool is_share =
      check.name != "oom_kills" && check.name != "restarts" && check.name != "replicas";
  const auto show = [&](std::optional<double> value) -> std::string {
    if (!value) return "?";
    if (is_share) return absl::StrFormat("%.0f%%", 100 * *value);
    return absl::StrFormat("%g", *value < 10 ? std::round(*value * 100) / 100 : std::round(*value));
  };
  const bool bad = check.verdict <= Verdict::kAttention;
  const Style style = bad ? VerdictCell(check.verdict).style : Style::kPlain;
  if (check.before || check.after) {
    return {absl::StrCat(show(check.before), " -> ", show(check.after), bad ? " !" : ""), style};
  }
  return {bad ? "!" : check.verdict == Verdict::kOk ? "-" : "?", style};
}

std::string ShowAmounts(const Units& units) {
  return absl::StrCat(ShowUnits(model::kCpu, units[model::kCpu]), " CPU, ",
                      ShowUnits(model::kMemory, units[model::kMemory]));
}

std::string ShowSaving(const Units& units, const plan::Prices& prices) {
  return prices.given() ? ShowMoney(prices.currency, prices.Monthly(units)) : ShowAmounts(units);
}

std::string Rows(const verify::Report& report) {
  std::vector<std::vector<Cell>> rows(1);
  for (const char* title : {"WORKLOAD", "VERDICT", "SEEN FOR", "KILLS", "RESTARTS", "THROTTLED",
                            "PODS", "AT MAX", "PENDING", "SAVED", "PROMISED"}) {
    rows[0].push_back({title, Style::kBold});
  }
  const plan::Prices& prices = report.plan.prices;
  for (const Finding& own : report.findings) {
    rows.push_back({{TitleOf(*own.promise)}, VerdictCell(own.verdict)});
    if (own.checks.empty()) continue;
    std::vector<Cell>& row = rows.back();
    row.push_back({own.since ? ShowSpan(own.observed) : "?"});
    for (const verify::Check& check : own.checks) row.push_back(CheckCell(check));
    row.push_back(
        {own.saving ? (own.saving_measured ? "" : "~") + ShowSaving(*own.saving, prices) : "?"});
    row.push_back({ShowSaving(own.promise->saving, prices)});
  }
  if (report.findings.front().verdict > Verdict::kOk) rows[0].resize(2);
  return FormatTable(rows, "ll");
}

// Neighbours with the same reasons share a paragraph.
std::string Reasons(const verify::Report& report) {
  std::string text;
  const auto key = [](const Finding& own) { return std::tie(own.verdict, own.since, own.notes); };
  for (auto own = report.findings.begin(), next = own; own != report.findings.end(); own = next) {
    while (next != report.findings.end() && key(*next) == key(*own)) ++next;
    if (own->notes.empty()) continue;
    const Cell verdict = VerdictCell(own->verdict);
    absl::StrAppend(&text, "\n", Paint(Style::kBold, TitleOf(*own->promise)),
                    next - own > 1 ? absl::StrCat(" and the next ", next - own - 1) : "", ": ",
                    Paint(verdict.style, verdict.text),
                    own->since ? ", in effect since " + ShowTime(*own->since) : "", "\n");
    for (const std::string& note : own->notes) text += Wrap(Printable(note), "  ");
  }
  return text;
}

std::string Summary(const verify::Report& report) {
  std::vector<std::string> counts;
  for (size_t i = 0; i < std::size(verify::kVerdictNames); ++i) {
    const auto verdict = static_cast<Verdict>(i);
    const int64_t count = report.CountOf(verdict);
    if (count > 0) counts.push_back(absl::StrCat(count, " ", VerdictCell(verdict).text));
  }
  std::string text =
      absl::StrCat(Count(std::ssize(report.findings), "change"), " planned at ",
                   ShowTime(report.plan.time), ": ", absl::StrJoin(counts, ", "), ".");
  if (const verify::Report::Savings sum = report.Sum(); sum.workloads > 0) {
    const auto show = [&](const Units& units) {
      if (!report.plan.prices.given()) return ShowAmounts(units);
      return absl::StrCat(ShowSaving(units, report.plan.prices), " a month (", ShowAmounts(units),
                          ")");
    };
    absl::StrAppend(&text, " Saved by ", Count(sum.workloads, "workload"), ": ", show(sum.realised),
                    ", against ", show(sum.promised), " promised.");
  }
  if (report.CountOf(Verdict::kRegressed) > 0) {
    text += " To undo what regressed, add `--write DIR` or `-o kubectl`.";
  }
  return "\n" + Wrap(Printable(text), "");
}

}  // namespace

std::string VerifyTable(const verify::Report& report) {
  if (report.findings.empty()) return "The plan has no changes to verify.\n";
  const bool any_checked =
      std::ranges::any_of(report.findings, [](const Finding& own) { return !own.checks.empty(); });
  return absl::StrCat(Rows(report),
                      any_checked ? "Before -> after. Kills and restarts are per pod-day. "
                                    "? is not seen, - is none, ~ is an estimate.\n"
                                  : "",
                      Reasons(report), Summary(report));
}

}  // namespace vpa::cli
