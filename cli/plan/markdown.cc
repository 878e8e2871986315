#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "cli/plan/output.h"
#include "cli/plan/wording.h"

namespace vpa::cli {
namespace {

// GitHub takes 65,536 characters, and the author needs a few.
constexpr size_t kMostBytes = 60'000;

// As one line of text that is no markup, formula or mention.
std::string Escape(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|~&$#";
  std::string out;
  for (const char c : absl::StrReplaceAll(Printable(text), {{" -> ", " → "}})) {
    if (kMarkup.find(c) != std::string_view::npos) out += '\\';
    out += c;
    if (c == '@') out += "&#8203;";
  }
  return out;
}

void AppendEscaped(std::string* out, std::string_view text) { *out += Escape(text); }

void AppendRest(size_t all, size_t shown, std::string& out) {
  if (all > shown)
    absl::StrAppend(&out, "\nAnd ", all - shown, " more, which `snug plan` lists.\n");
}

void Append(const Listing& listing, size_t most, std::string& out) {
  const bool remarks = std::ranges::any_of(
      listing.entries, [](const Listing::Entry& entry) { return !entry.remarks.empty(); });
  const auto append_row = [&](std::vector<std::string> cells,
                              const std::vector<std::string>& notes) {
    cells.resize(listing.columns.size());
    absl::StrAppend(&out, "| ", absl::StrJoin(cells, " | ", AppendEscaped), remarks ? " | " : "",
                    remarks ? absl::StrJoin(notes, "<br>", AppendEscaped) : "", " |\n");
  };
  absl::StrAppend(&out, "\n### ", Escape(listing.title), "\n\n");
  append_row(listing.columns, {"Notes"});
  for (size_t i = 0; i < listing.columns.size(); ++i) {
    out += i < listing.alignment.size() && listing.alignment[i] == 'l' ? "|---" : "|--:";
  }
  out += remarks ? "|---|\n" : "|\n";
  for (size_t i = 0; i < std::min(most, listing.entries.size()); ++i) {
    const auto& [rows, notes] = listing.entries[i];
    append_row(rows[0], notes);
    for (size_t row = 1; row < rows.size(); ++row) append_row(rows[row], {});
  }
  AppendRest(listing.entries.size(), most, out);
  if (!listing.footnotes.empty()) out += "\n";
  for (const std::string& footnote : listing.footnotes)
    absl::StrAppend(&out, "- ", Escape(footnote), "\n");
}

// With no list longer than `most`.
std::string Render(const plan::Plan& plan, const std::vector<Listing>& listings, size_t most) {
  std::string out = absl::StrCat("## Requests and limits\n\nPlanned by `snug plan` for ",
                                 Escape(ShowScope(plan)), ".\n\n");
  for (const std::string& sentence : ShowOutcome(plan))
    absl::StrAppend(&out, "- ", Escape(sentence), "\n");
  for (const Listing& listing : listings) Append(listing, most, out);
  if (!plan.unseen.empty()) out += "\n### Not seen\n\n";
  for (size_t i = 0; i < std::min(most, plan.unseen.size()); ++i)
    absl::StrAppend(&out, "- ", Escape(plan.unseen[i]), "\n");
  AppendRest(plan.unseen.size(), most, out);
  return out;
}

}  // namespace

std::string PlanMarkdown(const plan::Plan& plan) {
  std::vector<Listing> listings = WorkloadListings(plan, /*wide=*/false);
  if (!plan.workloads.empty()) listings.push_back(TotalsListing(plan));
  if (plan.bill) listings.push_back(BillListing(*plan.bill, plan.bill_notes));
  // No row is shorter than 20 bytes.
  for (size_t most = kMostBytes / 20;; most = most * 7 / 8) {
    std::string out = Render(plan, listings, most);
    if (out.size() <= kMostBytes || most == 0) return out;
  }
}

}  // namespace vpa::cli
