#include "overview/scaling.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "hpa/planner.h"

namespace vpa::overview {
namespace {

using hpa::Outcome;

// A smaller share of the cost is not worth a sentence.
constexpr double kLeastShare = 0.03;

std::string Percent(double share) { return absl::StrFormat("%.0f%%", share * 100); }

std::string Describe(const hpa::Metric& metric, double target) {
  return absl::StrCat(Percent(target), " of ", metric.resource == model::kCpu ? "CPU" : "memory",
                      metric.container.empty() ? "" : " in ", metric.container);
}

std::string Pods(const Outcome& outcome) {
  return absl::StrCat(ShowRange(outcome.least, outcome.most), outcome.most == 1 ? " pod" : " pods");
}

double CostChange(const Outcome& from, const Outcome& to) {
  return from.cost > 0 ? to.cost / from.cost - 1 : 0;
}

// "3 to 12 pods, at 20% less cost".
std::string Effect(const Outcome& from, const Outcome& to) {
  const double change = CostChange(from, to);
  if (std::abs(change) < 0.005) return Pods(to) + ", at the same cost";
  return absl::StrCat(Pods(to), ", at ", Percent(std::abs(change)), change < 0 ? " less" : " more",
                      " cost");
}

void AddOutlook(const hpa::Hpa& hpa, const hpa::Outlook& outlook,
                std::vector<std::string>& sentences) {
  sentences.push_back(
      absl::StrCat("The demand of the last ", ShowSpan(absl::Hours(std::max(outlook.hours, 1))),
                   " takes ", Pods(outlook.today), " of today's size. With the targets it takes ",
                   Effect(outlook.today, outlook.next), "."));
  if (outlook.goal.cost != outlook.next.cost) {
    sentences.push_back(absl::StrCat("Further steps lead to ", Effect(outlook.today, outlook.goal),
                                     " than today."));
  }
  if (const auto& max = outlook.max) {
    sentences.push_back(absl::StrCat("Proposal: maxReplicas is too low for today's pods. At ",
                                     max->max, " they need not grow, and the demand takes ",
                                     Effect(outlook.today, max->outcome),
                                     ". Prefer that if a pod can use only one core."));
  }
  for (const hpa::Outlook::Target& own : outlook.targets) {
    sentences.push_back(absl::StrCat(
        "Proposal: a target of ", Describe(hpa.metrics[own.metric], own.target), " takes ",
        Effect(outlook.goal, own.outcome),
        outlook.goal.cost != outlook.today.cost ? ", after the last step" : "",
        ". If a pod starts in ", absl::FormatDuration(outlook.start_up),
        ", the steepest rise then brings pods to ", Percent(own.worst),
        " of their requests, against ", Percent(own.worst_today), " with the present target."));
  }
  if (outlook.cost_of_min >= kLeastShare) {
    sentences.push_back(absl::StrCat("Keeping minReplicas at ", hpa.min, " makes up ",
                                     Percent(outlook.cost_of_min), " of the cost."));
  }
}

Json ToJson(const Outcome& outcome, const Outcome& base) {
  return {{"least_replicas", outcome.least},
          {"most_replicas", outcome.most},
          {"mean_replicas", outcome.mean},
          {"cost_change", CostChange(base, outcome)}};
}

}  // namespace

double Scaling::ReplicaFactor() const {
  if (outlook && outlook->hours >= hpa::kLeastHours)
    return outlook->next.mean / outlook->today.mean;
  return replicas > 0 ? static_cast<double>(replicas_after) / replicas : 1;
}

std::string ShowRange(int32_t least, int32_t most) {
  return least == most ? absl::StrCat(least) : absl::StrCat(least, " to ", most);
}

std::vector<std::string> Sentences(const Scaling& scaling) {
  const hpa::Hpa& hpa = *scaling.hpa;
  const auto metric = [](std::string* out, const hpa::Metric& own) {
    *out += Describe(own, own.target);
  };
  std::vector<std::string> sentences = {
      absl::StrCat("HPA ", hpa.name, " keeps ", ShowRange(hpa.min, hpa.max), " pods at ",
                   absl::StrJoin(hpa.metrics, " and ", metric), ".")};
  if (scaling.replicas > 0) {
    const auto change = [&](int32_t after) {
      return after == scaling.replicas
                 ? "stays at " + Count(after, "pod")
                 : absl::StrCat("goes from ", scaling.replicas, " to ", Count(after, "pod"));
    };
    if (!scaling.sized) {
      sentences.push_back(
          absl::StrCat("The published targets ignore it: with them, at the present load, it ",
                       change(scaling.replicas_as_published), ". Run Snug with --with-hpas."));
    }
    sentences.push_back(absl::StrCat("With the ", scaling.sized ? "" : "safe ",
                                     "targets, at the present load, it ",
                                     change(scaling.replicas_after), "."));
  }
  if (scaling.outlook) AddOutlook(hpa, *scaling.outlook, sentences);
  return sentences;
}

Json ToJson(const Scaling& scaling) {
  const hpa::Hpa& hpa = *scaling.hpa;
  const auto count = [&](int32_t pods) { return scaling.replicas > 0 ? Json(pods) : Json(); };
  Json json = {{"name", hpa.name},
               {"min_replicas", hpa.min},
               {"max_replicas", hpa.max},
               {"sized", scaling.sized},
               {"replicas", count(scaling.replicas)},
               {"replicas_after", count(scaling.replicas_after)},
               {"replicas_as_published", count(scaling.replicas_as_published)},
               {"outlook", nullptr}};
  if (!scaling.outlook) return json;
  const hpa::Outlook& outlook = *scaling.outlook;
  Json proposals = Json::array();
  if (const auto& max = outlook.max) {
    proposals.push_back(
        {{"max_replicas", max->max}, {"effect", ToJson(max->outcome, outlook.today)}});
  }
  for (const hpa::Outlook::Target& own : outlook.targets) {
    proposals.push_back({{"average_utilization", std::lround(own.target * 100)},
                         {"container", hpa.metrics[own.metric].container},
                         {"utilization_in_steepest_rise", own.worst},
                         {"effect", ToJson(own.outcome, outlook.goal)}});
  }
  json["outlook"] = {{"hours", outlook.hours},
                     {"start_up_seconds", absl::ToInt64Seconds(outlook.start_up)},
                     {"today", ToJson(outlook.today, outlook.today)},
                     {"target", ToJson(outlook.next, outlook.today)},
                     {"goal", ToJson(outlook.goal, outlook.today)},
                     {"cost_share_of_min_replicas", outlook.cost_of_min},
                     {"proposals", proposals}};
  return json;
}

}  // namespace vpa::overview
