#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "cli/plan/output.h"
#include "cli/plan/wording.h"

namespace vpa::cli {
namespace {

void Append(const Listing& listing, std::string& out) {
  std::vector<std::vector<Cell>> rows(1);
  for (const std::string& column : listing.columns)
    rows[0].push_back({absl::AsciiStrToUpper(column), Style::kDim});
  for (const Listing::Entry& entry : listing.entries) {
    for (const std::vector<std::string>& row : entry.rows) {
      rows.emplace_back();
      for (const std::string& text : row) rows.back().push_back({text});
    }
  }
  const std::vector<std::string> lines = absl::StrSplit(FormatTable(rows, listing.alignment), '\n');
  auto line = lines.begin();
  absl::StrAppend(&out, "\n", Paint(listing.style, listing.title), "\n", *line++, "\n");
  for (const Listing::Entry& entry : listing.entries) {
    for (size_t i = 0; i < entry.rows.size(); ++i) absl::StrAppend(&out, *line++, "\n");
    for (const std::string& remark : entry.remarks) out += Wrap(Printable(remark), "    ");
  }
  for (const std::string& footnote : listing.footnotes) out += Wrap("- " + Printable(footnote), "");
}

// What to type next.
std::string NextSteps(const plan::Total& total, bool wide) {
  const auto [safe, review, wait, keep] = total.workloads;
  std::vector<std::vector<std::string>> rows;
  if (safe + review > 0) {
    rows = {{"  --write DIR", "makes the safe changes in a checkout of your manifests"},
            {"  -o kubectl", "prints them as commands"},
            {"  -o json > plan.json",
             "keeps the plan, for `snug verify plan.json` once it is applied"}};
  }
  if (review > 0)
    rows.push_back(
        {"  --include-review", "with --write or -o kubectl, also takes the changes for review"});
  if (keep > 0 && !wide) rows.push_back({"  -o wide", "also lists the unchanged workloads"});
  if (rows.empty()) return "";
  return absl::StrCat("\n", Paint(Style::kBold, "Next, run this again with"), "\n",
                      FormatTable(rows, 2));
}

}  // namespace

std::string PlanTable(const plan::Plan& plan, bool wide) {
  std::string out = Paint(Style::kBold, "Plan for " + ShowScope(plan)) + "\n";
  for (const Listing& listing : WorkloadListings(plan, wide)) Append(listing, out);
  if (!plan.workloads.empty()) {
    Append(TotalsListing(plan), out);
    if (plan.bill) Append(BillListing(*plan.bill, plan.bill_notes), out);
    out += "\n";
    for (const std::string& sentence : ShowOutcome(plan)) out += Wrap(Printable(sentence), "");
  }
  if (!plan.unseen.empty()) absl::StrAppend(&out, "\n", Paint(Style::kYellow, "Not seen"), "\n");
  for (const std::string& sentence : plan.unseen) out += Wrap("- " + Printable(sentence), "");
  return out + NextSteps(plan.Sum(), wide);
}

}  // namespace vpa::cli
