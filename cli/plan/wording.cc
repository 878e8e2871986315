#include "cli/plan/wording.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/capacity/bill_output.h"
#include "cli/figures.h"

namespace vpa::cli {
namespace {

using model::kCpu;
using model::kResources;
using model::Resource;
using plan::Container;
using plan::Plan;
using plan::Status;
using plan::Workload;
using Units = model::PerResource<double>;

constexpr model::PerResource<std::string_view> kOfResource = {" of CPU", " of memory"};

std::string ShowMoney(const Plan& plan, double amount) {
  return cli::ShowMoney(plan.prices.currency, amount);
}

// "free 2.50 cores of CPU and add 1.00Gi of memory, worth $55.00 a month."
std::string ShowEffect(const Plan& plan, const Units& saving) {
  std::vector<std::string> parts;
  std::string_view last_verb;
  for (const Resource resource : kResources) {
    const double units = std::abs(saving[resource]);
    if (ShowUnits(resource, units) == "0") continue;
    const std::string_view verb = saving[resource] < 0 ? "add " : "free ";
    parts.push_back(
        absl::StrCat(std::exchange(last_verb, verb) == verb ? "" : verb, ShowUnits(resource, units),
                     resource == kCpu && units >= 1 ? " cores" : "", kOfResource[resource]));
  }
  if (parts.empty()) return "leave the sum of requests as it is.";
  const std::string effect = absl::StrJoin(parts, " and ");
  if (!plan.prices.given()) return effect + ".";
  const double money = plan.prices.Monthly(saving);
  return absl::StrCat(effect, money < 0 ? ", which costs " : ", worth ",
                      ShowMoney(plan, std::abs(money)), " a month.");
}

// The final sizes, and then the notes.
void AddRemark(const Container& container, bool named, std::vector<std::string>& remarks) {
  std::vector<std::string> goals;
  for (const Resource resource : kResources) {
    if (IsStep(container, resource))
      goals.push_back(
          absl::StrCat(plan::Spell(resource, container.goal[resource]), kOfResource[resource]));
  }
  std::vector<std::string> parts = container.notes;
  if (!goals.empty())
    parts.insert(parts.begin(), "a step towards " + absl::StrJoin(goals, " and "));
  if (!parts.empty())
    remarks.push_back(absl::StrCat(named ? container.name + ": " : "", absl::StrJoin(parts, "; ")));
}

Listing SizeListing(std::string title, Style style) {
  return {std::move(title),
          style,
          {"Workload", "Container", "CPU request", "CPU limit", "Memory request", "Memory limit"},
          "llllll"};
}

std::vector<std::string> SizeRow(std::string workload, const Container& container) {
  std::vector<std::string> row = {std::move(workload), container.name};
  for (const Resource resource : kResources) {
    for (const plan::Part part : plan::kParts) row.push_back(ShowResize(container, part, resource));
  }
  return row;
}

Listing Risks(const Plan& plan) {
  Listing listing = {"At risk", Style::kRed, {"Workload", "Plan", "Risk"}, "lll"};
  for (const Workload& workload : plan.workloads) {
    if (workload.risks.empty()) continue;
    listing.entries.emplace_back().rows.push_back(
        {TitleOf(workload), ShowStatus(workload.status), absl::StrJoin(workload.risks, "; ")});
    // Why it is kept shows nowhere else, unless the table is wide.
    if (workload.status == Status::kKeep) listing.entries.back().remarks = workload.reasons;
  }
  return listing;
}

Listing Sizes(const Plan& plan, Status status, Listing listing) {
  const bool priced = plan.prices.given() && status != Status::kKeep;
  if (priced) listing.columns.emplace_back("Frees a month");
  for (const Workload& workload : plan.workloads) {
    if (workload.status != status) continue;
    Listing::Entry entry = {.remarks = workload.reasons};
    const bool several = std::ranges::count(workload.containers, false, &Container::injected) > 1;
    for (const Container& container : workload.containers) {
      if (container.injected) continue;
      entry.rows.push_back(SizeRow(entry.rows.empty() ? TitleOf(workload) : "", container));
      AddRemark(container, several, entry.remarks);
    }
    if (entry.rows.empty()) entry.rows.push_back({TitleOf(workload), "", "", "", "", ""});
    if (priced) entry.rows[0].push_back(ShowMoney(plan, plan.prices.Monthly(workload.Saving())));
    if (workload.scaling) entry.remarks.push_back(ShowReplicas(workload));
    listing.entries.push_back(std::move(entry));
  }
  return listing;
}

Listing Waiting(const Plan& plan) {
  Listing listing = {"Waiting for more history", Style::kCyan, {"Workload", "Why"}, "ll"};
  for (const Workload& workload : plan.workloads) {
    if (workload.status != Status::kWait) continue;
    listing.entries.emplace_back().rows.push_back(
        {TitleOf(workload), absl::StrJoin(workload.reasons, " ")});
  }
  return listing;
}

Listing Sidecars(const Plan& plan, bool wide) {
  Listing listing =
      SizeListing("Injected sidecars, which no patch or saving includes", Style::kBold);
  for (const Workload& workload : plan.workloads) {
    for (const Container& container : workload.containers) {
      if (!container.injected || !(wide || container.changes())) continue;
      Listing::Entry& entry = listing.entries.emplace_back();
      entry.rows.push_back(SizeRow(TitleOf(workload), container));
      AddRemark(container, false, entry.remarks);
      if (!container.changes()) continue;
      entry.remarks.emplace_back(container.annotations.empty()
                                     ? "Set it where the sidecar is injected."
                                     : "Annotate the pod template:");
      std::ranges::move(ShowAnnotations(container), std::back_inserter(entry.remarks));
    }
  }
  return listing;
}

}  // namespace

bool IsStep(const Container& container, Resource resource) {
  const model::Amount after = container.after[plan::kRequests][resource];
  return container.goal[resource] >= 0 && container.goal[resource] < after &&
         after < container.before[plan::kRequests][resource];
}

std::string TitleOf(const Workload& workload) {
  return WorkloadTitle(workload.ns, workload.kind, workload.name);
}

std::string ShowStatus(Status status) {
  constexpr const char* kWords[] = {"safe change", "needs review", "waits", "no change"};
  return kWords[static_cast<int>(status)];
}

std::string ShowResize(const Container& container, plan::Part part, Resource resource) {
  const auto show = [&](model::Amount amount) {
    return amount >= 0 ? plan::Spell(resource, amount) : "none";
  };
  const model::Amount before = container.before[part][resource];
  const model::Amount after = container.after[part][resource];
  return before == after ? show(before) : absl::StrCat(show(before), " -> ", show(after));
}

std::string ShowReplicas(const Workload& workload) {
  if (!workload.scaling) return "";
  const hpa::Hpa& hpa = *workload.scaling->hpa;
  const auto show = [](double pods) { return absl::StrCat(std::round(pods * 10) / 10); };
  const std::string before = show(workload.replicas);
  const std::string after = show(workload.replicas_after);
  return absl::StrCat("HPA ", hpa.name, ": ", before == after ? "stays at " : before + " -> ",
                      after, after == "1" ? " pod (" : " pods (",
                      overview::ShowRange(hpa.min, hpa.max), " allowed)");
}

std::vector<std::string> ShowAnnotations(const Container& container) {
  std::vector<std::string> lines;
  lines.reserve(container.annotations.size());
  for (const auto& [key, value] : container.annotations)
    lines.push_back(absl::StrCat(key, ": \"", value, "\""));
  return lines;
}

std::string ShowScope(const Plan& plan) {
  return absl::StrCat(Count(std::ssize(plan.workloads), "workload"), " at ", ShowTime(plan.time),
                      plan.source.empty() ? "" : ", with usage from ", plan.source);
}

std::string ShowPrices(const Plan& plan) {
  if (!plan.prices.given()) return "";
  const auto& [core_hour, gib_hour, currency] = plan.prices;
  return absl::StrFormat(
      "Requests are valued at %s%.3g a core-hour and %s%.3g a GiB-hour. "
      "Freeing them saves money only as nodes go.",
      currency, core_hour, currency, gib_hour);
}

std::vector<std::string> ShowOutcome(const Plan& plan) {
  const plan::Total total = plan.Sum();
  const auto [safe, review, wait, keep] = total.workloads;
  std::vector<std::string> sentences = {absl::StrFormat(
      "%d at risk. %d safe to change, %d for review, %d waiting for history, %d unchanged.",
      total.at_risk, safe, review, wait, keep)};
  if (plan.bill) std::ranges::move(ShowSaving(*plan.bill), std::back_inserter(sentences));
  if (safe > 0) sentences.push_back("The safe changes " + ShowEffect(plan, total.safe_saving));
  if (review > 0)
    sentences.push_back("Apart from that, those for review would " +
                        ShowEffect(plan, total.review_saving));
  if (plan.prices.given()) sentences.push_back(ShowPrices(plan));
  return sentences;
}

std::vector<Listing> WorkloadListings(const Plan& plan, bool wide) {
  std::vector<Listing> listings;
  const auto add = [&](Listing listing) {
    if (listing.entries.empty()) return;
    absl::StrAppend(&listing.title, " (", listing.entries.size(), ")");
    listings.push_back(std::move(listing));
  };
  add(Risks(plan));
  add(Sizes(plan, Status::kSafe, SizeListing("Safe to change", Style::kGreen)));
  add(Sizes(plan, Status::kReview, SizeListing("Needs review", Style::kYellow)));
  add(Waiting(plan));
  if (wide) add(Sizes(plan, Status::kKeep, SizeListing("Unchanged", Style::kBold)));
  add(Sidecars(plan, wide));
  return listings;
}

Listing BillListing(const capacity::Bill& bill, std::span<const std::string> notes) {
  Listing listing = {"The cluster's bill for a month, with the number of nodes", Style::kBold};

  std::vector<std::vector<std::string>> rows = BillRows(bill);
  listing.columns = rows.front();
  listing.alignment = "l";
  rows.erase(rows.begin());
  listing.entries.push_back({std::move(rows)});
  listing.footnotes = ShowMixes(bill);
  std::ranges::move(ShowSuggestions(bill), std::back_inserter(listing.footnotes));
  listing.footnotes.push_back(ShowPriceSources(bill));
  std::ranges::copy(notes, std::back_inserter(listing.footnotes));
  return listing;
}

Listing TotalsListing(const Plan& plan) {
  const std::string group = plan.group_by.empty() ? "namespace" : plan.group_by;
  Listing listing = {"Totals by " + group + ", with the safe changes",
                     Style::kBold,
                     {plan.group_by.empty() ? "Namespace" : group, "Workloads", "At risk", "Safe",
                      "Review", "CPU requests", "Memory requests"},
                     "lrrrrll"};
  if (plan.prices.given())
    listing.columns.insert(listing.columns.end(), {"Costs a month", "Frees", "Review could free"});
  const auto add = [&](const std::string& name, const plan::Total& total) {
    const auto [safe, review, wait, keep] = total.workloads;
    std::vector<std::string> row = {name.empty() ? "(none)" : name};
    for (const int64_t count : {safe + review + wait + keep, total.at_risk, safe, review})
      row.push_back(absl::StrCat(count));
    for (const Resource resource : kResources) {
      const std::string before = ShowUnits(resource, total.requested[resource]);
      const std::string after =
          ShowUnits(resource, total.requested[resource] - total.safe_saving[resource]);
      row.push_back(before == after ? before : absl::StrCat(before, " -> ", after));
    }
    for (const Units& units : {total.requested, total.safe_saving, total.review_saving}) {
      if (plan.prices.given()) row.push_back(ShowMoney(plan, plan.prices.Monthly(units)));
    }
    listing.entries.emplace_back().rows.push_back(std::move(row));
  };
  const auto by_name = plan.Groups();
  std::vector<std::pair<std::string, plan::Total>> groups(by_name.begin(), by_name.end());
  std::ranges::stable_sort(groups, std::greater(), [&](const auto& own) {
    return plan.prices.Monthly(own.second.safe_saving);
  });
  if (groups.size() > 1) add("(all)", plan.Sum());
  for (const auto& [name, total] : groups) add(name, total);
  return listing;
}

}  // namespace vpa::cli
