#include "verify/finding.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/json.h"
#include "base/text.h"

namespace vpa::verify {
namespace {

using model::kResources;
using model::Resource;
using plan::SavingJson;
using Units = model::PerResource<double>;
using enum Verdict;

// Null if the template has no such container.
const plan::ContainerChange* SpecOf(const plan::Subject& subject, std::string_view name) {
  const auto found = std::ranges::find_if(
      subject.containers, [&](const auto& own) { return !own.injected && own.spec.name == name; });
  return found != subject.containers.end() ? &found->spec : nullptr;
}

std::string Show(Resource resource, model::Amount amount) {
  return amount < 0 ? "none" : plan::Spell(resource, amount);
}

// Containers may have moved since the plan, and a JSON patch goes by their places.
plan::Change Undo(const Promise& promise, const plan::Subject& subject) {
  plan::Change undo = subject.object;
  undo.containers = promise.change.Reversed().containers;
  for (plan::ContainerChange& own : undo.containers) {
    const plan::ContainerChange& spec = *SpecOf(subject, own.name);
    own.init = spec.init;
    own.index = spec.index;
    own.has_resources = spec.has_resources;
    own.has_part = spec.has_part;
  }
  return undo;
}

std::optional<Units> Saving(const Evidence& evidence) {
  const auto& [promise, subject, history, pending, saw_hpas] = evidence;
  const bool varies = subject.hpa || !saw_hpas || promise.is_job();
  Units saving = promise.requested;
  for (const Resource resource : kResources) {
    const std::optional<Comparison>& requested = history.requested[resource];
    if (requested && (requested->same_times || !varies)) {
      saving[resource] = requested->before - requested->after;
      continue;
    }
    if (varies || (history.has_requests && (!history.since || history.old_pods_remain))) {
      return std::nullopt;
    }
    for (const plan::Subject::Container& own : subject.containers) {
      saving[resource] -= subject.replicas * model::InUnits(resource, own.size.request[resource]);
    }
  }
  return saving;
}

// Adds why checks have no verdict, and says whether time will mend that.
bool NoteGaps(const History& history, absl::Duration min_observed, Finding& finding) {
  if (history.has_requests && !history.since) {
    finding.notes.emplace_back("the history has no pod of the new size yet");
    return true;
  }
  if (history.old_pods_remain) finding.notes.emplace_back("pods of the old size still run");
  if (history.since && history.observed < min_observed) {
    finding.notes.push_back(absl::StrCat("seen for ", ShowSpan(history.observed), " of the ",
                                         ShowSpan(min_observed), " needed"));
    return true;
  }
  std::vector<std::string_view> unseen;
  for (const Check& check : finding.checks) {
    if (check.verdict == kUnverified) unseen.push_back(check.name);
  }
  if (!unseen.empty()) {
    const std::string_view why = !history.since ? " (no history of its pods' requests)"
                                 : history.before.pod_days == 0
                                     ? " (no history from before the change)"
                                     : "";
    finding.notes.push_back(absl::StrCat("not compared: ", absl::StrJoin(unseen, ", "), why));
  }
  return history.old_pods_remain;
}

Json Rounded(std::optional<double> value, double scale) {
  // Adding zero turns -0 into 0.
  return value ? Json(std::round(*value * scale) / scale + 0.0) : Json();
}

Json FindingJson(const Finding& finding, const plan::Prices& prices) {
  const Promise& promise = *finding.promise;
  Json checks = Json::object();
  for (const Check& check : finding.checks) {
    checks[check.name] = {{"verdict", kVerdictNames[static_cast<int>(check.verdict)]},
                          {"before", Rounded(check.before, 1000)},
                          {"after", Rounded(check.after, 1000)}};
  }
  return {{"namespace", promise.change.ns},
          {"kind", promise.kind},
          {"name", promise.name},
          {"verdict", kVerdictNames[static_cast<int>(finding.verdict)]},
          {"notes", finding.notes},
          {"since", finding.since ? Json(*finding.since) : Json()},
          {"observed_hours", Rounded(absl::ToDoubleHours(finding.observed), 10)},
          {"checks", checks},
          {"promised_saving", SavingJson(promise.saving, prices)},
          {"realised_saving", finding.saving ? SavingJson(*finding.saving, prices) : Json()},
          {"saving_measured", finding.saving_measured},
          {"undo", finding.undo ? plan::ToJson(*finding.undo) : Json()}};
}

}  // namespace

std::optional<Finding> Unapplied(const Promise& promise, const plan::Subject& subject) {
  Finding finding = {&promise, kChanged};
  bool untouched = true;
  for (const plan::ContainerChange& own : promise.change.containers) {
    const plan::ContainerChange* const spec = SpecOf(subject, own.name);
    if (spec == nullptr)
      return Finding{&promise, kChanged, {"it has no container " + Quoted(own.name)}};
    for (const plan::Part part : plan::kParts) {
      for (const Resource resource : kResources) {
        const model::Amount now = spec->before[part][resource];
        const model::Amount before = own.before[part][resource];
        const model::Amount after = own.after[part][resource];
        if (before == after) continue;
        untouched &= now == before;
        if (now == after) continue;
        finding.notes.push_back(absl::StrCat(
            own.name, " has ", plan::kPartNames[part], ".", model::kResourceNames[resource], " ",
            Show(resource, now), "; the plan changes it from ", Show(resource, before), " to ",
            Show(resource, after)));
      }
    }
  }
  if (untouched) return Finding{&promise, kNotApplied};
  return finding.notes.empty() ? std::nullopt : std::optional(finding);
}

Finding Judge(const Evidence& evidence, absl::Duration min_observed) {
  const History& history = evidence.history;
  Finding finding = {.promise = &evidence.promise,
                     .verdict = history.since ? kOk : kUnverified,
                     .checks = RunChecks(evidence),
                     .since = history.since,
                     .observed = history.observed,
                     .saving = Saving(evidence)};
  finding.saving_measured = finding.saving && history.requested[model::kCpu];
  for (const Check& check : finding.checks) {
    finding.verdict = std::min(finding.verdict, check.verdict);
    if (!check.detail.empty()) finding.notes.push_back(check.detail);
  }
  if (NoteGaps(history, min_observed, finding)) {
    finding.verdict = std::min(finding.verdict, kEarly);
    for (Check& check : finding.checks) {
      if (check.verdict == kOk && check.after) check.verdict = kEarly;
    }
  }
  if (finding.verdict == kRegressed) finding.undo = Undo(evidence.promise, evidence.subject);
  return finding;
}

Report::Savings Report::Sum() const {
  Savings sum;
  for (const Finding& finding : findings) {
    if (!finding.saving) continue;
    ++sum.workloads;
    for (const Resource resource : kResources) {
      sum.promised[resource] += finding.promise->saving[resource];
      sum.realised[resource] += (*finding.saving)[resource];
    }
  }
  return sum;
}

int64_t Report::CountOf(Verdict verdict) const {
  return std::ranges::count(findings, verdict, &Finding::verdict);
}

std::string ReportJson(const Report& report) {
  const plan::Prices& prices = report.plan.prices;
  const Report::Savings sum = report.Sum();
  Json counts;
  for (size_t i = 0; i < std::size(kVerdictNames); ++i) {
    counts[kVerdictNames[i]] = report.CountOf(static_cast<Verdict>(i));
  }
  Json workloads = Json::array();
  for (const Finding& finding : report.findings) workloads.push_back(FindingJson(finding, prices));
  return ToText({{"version", 1},
                 {"time", report.time},
                 {"plan_time", report.plan.time},
                 {"source", report.source.empty() ? Json() : Json(report.source)},
                 {"warnings", report.warnings},
                 {"currency", prices.currency},
                 {"total",
                  {{"workloads", counts},
                   {"promised_saving", SavingJson(sum.promised, prices)},
                   {"realised_saving", SavingJson(sum.realised, prices)}}},
                 {"workloads", workloads}}) +
         "\n";
}

}  // namespace vpa::verify
