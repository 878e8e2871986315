// The words and lists that a plan's forms share.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/terminal.h"
#include "plan/plan.h"

namespace vpa::cli {

inline bool ProposesChange(const plan::Workload& workload) {
  return workload.status == plan::Status::kSafe || workload.status == plan::Status::kReview;
}
// Whether the new request is a cut that stops short of the goal.
bool IsStep(const plan::Container& container, model::Resource resource);

// Its WorkloadTitle.
std::string TitleOf(const plan::Workload& workload);
// "safe change", "needs review", "waits" or "no change".
std::string ShowStatus(plan::Status status);
// "500m -> 250m", or one amount if it stays; "none" for what is not set.
std::string ShowResize(const plan::Container& container, plan::Part part, model::Resource resource);
// "HPA api: 4 -> 6 pods (2 to 10 allowed)"; empty without an HPA.
std::string ShowReplicas(const plan::Workload& workload);
// A line for each, as in a pod template.
std::vector<std::string> ShowAnnotations(const plan::Container& container);
// "18 workloads at ..., with usage from ...".
std::string ShowScope(const plan::Plan& plan);
// A sentence; empty without prices.
std::string ShowPrices(const plan::Plan& plan);
// Sentences: the counts, the money from nodes, the requests that are freed, and their prices.
std::vector<std::string> ShowOutcome(const plan::Plan& plan);

// A table with remarks between its rows.
struct Listing {
  struct Entry {
    std::vector<std::vector<std::string>> rows;
    std::vector<std::string> remarks;
  };

  std::string title;
  Style style = Style::kBold;
  std::vector<std::string> columns;
  std::string alignment;  // as for FormatTable
  std::vector<Entry> entries;
  std::vector<std::string> footnotes;
};

// Risks, changes, what waits, with `wide` what stays, and sidecars. None is empty.
std::vector<Listing> WorkloadListings(const plan::Plan& plan, bool wide);
Listing BillListing(const capacity::Bill& bill, std::span<const std::string> notes);
// A row for each group, the largest saving first, after one for all if there are several.
Listing TotalsListing(const plan::Plan& plan);

}  // namespace vpa::cli
