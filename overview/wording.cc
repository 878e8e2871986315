#include "overview/wording.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "base/text.h"
#include "engine/guards/guards.h"
#include "explain/explain.h"
#include "explain/units.h"
#include "policy/policy.h"

namespace vpa::overview {
namespace {

constexpr size_t kMaxKillsShown = 5;

std::string Disagreement(const Workload& workload, model::Resource resource, model::Amount ours,
                         model::Amount published) {
  std::string own = Show(resource, ours);
  std::string theirs = Show(resource, published);
  if (own == theirs) {
    own = model::QuantityOf(resource, ours).ToString();
    theirs = model::QuantityOf(resource, published).ToString();
  }
  return absl::StrCat(
      workload.live ? "The server" : "The checkpoint", " gives ", own, ", not the published ",
      theirs, ", so what follows explains only ", own, ". ",
      workload.live ? "Its write is pending, or another recommender publishes."
                    : "The recommender has newer samples, or other flags: pass the same here, or "
                      "use --server.");
}

std::string Unsafe(model::Resource resource, const Sizing& own) {
  const engine::guards::Guard& guard = engine::guards::Of(own.safe->step);
  const std::string value = Show(resource, own.safe->target);
  return absl::StrCat("That target is not safe to apply as it is. It should be",
                      guard.phrase.empty()
                          ? absl::StrCat(" ", value, " (", guard.label, ")")
                          : absl::Substitute(guard.phrase.substr(1), value, own.bound_by),
                      ".");
}

void AddKills(const Container& container, policy::Kind policy,
              std::vector<std::string>& sentences) {
  const std::span<const absl::Time> kills = container.kills;
  if (kills.size() > kMaxKillsShown) {
    sentences.push_back(Count(std::ssize(kills), "OOM kill") + " are known; the latest follow.");
  }
  for (const absl::Time time : kills.last(std::min(kills.size(), kMaxKillsShown))) {
    std::string effect;
    if (container.reasons) {
      const std::vector<explain::Kill>& known = container.reasons->kills;
      if (const auto kill = std::ranges::find(known, time, &explain::Kill::time);
          kill != known.end()) {
        if (kill->bumped_bytes == 0) {
          effect = ", reported too late to count";
        } else if (policy::Get(policy).traits().kill_is_peak) {
          effect = ", which counted as a peak of " + Show(model::kMemory, kill->bumped_bytes);
        }
      }
    }
    sentences.push_back(absl::StrCat("OOM-killed at ", ShowTime(time), effect, "."));
  }
}

}  // namespace

std::string Show(model::Resource resource, std::optional<model::Amount> amount) {
  if (amount >= model::kMaxAmount) return "unlimited";
  return amount ? explain::FormatAmount(resource, *amount) : "-";
}

std::string ShowChange(std::optional<double> change) {
  if (!change) return "-";
  return std::abs(*change) <= 0.005 ? "0%" : absl::StrFormat("%+.0f%%", *change * 100);
}

std::string ShowConfidence(std::optional<double> confidence) {
  if (!confidence) return "-";
  return *confidence < 1 ? "low" : (*confidence < 3 ? "medium" : "high");
}

std::string ShowVerdict(const Entry& entry) {
  constexpr std::string_view kWords[] = {"OOM-killed", "needs more", "can shrink", "fits"};
  std::vector<std::string_view> guards;
  for (const model::Resource resource : model::kResources) {
    if (entry.container == nullptr) break;
    const engine::Step step = entry.container->GuardOf(resource);
    const std::string_view label = engine::guards::Of(step).label;
    const bool repeats_verdict =
        step == engine::Step::kOomKill && entry.verdict == Verdict::kOomKilled;
    if (!label.empty() && !repeats_verdict && std::ranges::count(guards, label) == 0)
      guards.push_back(label);
  }
  const std::string why =
      guards.empty() ? "" : absl::StrCat(" (", absl::StrJoin(guards, ", "), ")");
  if (entry.container != nullptr && entry.verdict == Verdict::kCanShrink &&
      std::ranges::count(entry.container->resources, engine::Step::kHpaCost, &Sizing::scaling) >
          0) {
    return "can save" + why;  // its pods may have to grow
  }
  if (entry.verdict != Verdict::kUnknown) {
    return absl::StrCat(kWords[static_cast<int>(entry.verdict)], why);
  }
  if (!entry.workload->problem.empty()) return "broken target";
  if (entry.container != nullptr && entry.container->IsUnmeasured()) return "no history";
  if (entry.container != nullptr &&
      std::ranges::any_of(entry.container->resources,
                          [](const Sizing& own) { return own.SafeChange().has_value(); })) {
    return "wait" + why;
  }
  const auto has_target = [](const Sizing& own) { return own.target().has_value(); };
  return entry.container != nullptr && std::ranges::any_of(entry.container->resources, has_target)
             ? "request unknown"
             : "no recommendation";
}

std::vector<std::string> PlanNotes(const Overview& overview) {
  std::vector<std::string> notes;
  const auto add_few = [&](const std::vector<std::string>& all, std::string_view noun) {
    constexpr int64_t kMostShown = 10;
    notes.insert(notes.end(), all.begin(),
                 all.begin() + std::min<int64_t>(std::ssize(all), kMostShown));
    if (std::ssize(all) > kMostShown)
      notes.push_back(absl::StrCat("And ", std::ssize(all) - kMostShown, " more ", noun, "."));
  };
  std::vector<std::string> held;
  for (const Workload& own : overview.workloads) {
    if (own.held_back.empty()) continue;
    held.push_back(absl::StrCat("Review ", own.ns, "/", own.name, " before you copy its targets: ",
                                absl::StrJoin(own.held_back, " ")));
  }
  add_few(held, "to review");
  std::vector<std::string> at_risk;
  at_risk.reserve(overview.risks_without_vpa.size());
  for (const auto& [ns, workload, risks] : overview.risks_without_vpa) {
    at_risk.push_back(absl::StrCat("At risk, with no VPA: ", workload, " in ", ns, ": ",
                                   absl::StrJoin(risks, ", "), "."));
  }
  add_few(at_risk, "at risk");
  if (overview.pods_without_vpa > 0) {
    notes.push_back(absl::StrCat("Verdicts and savings leave out ",
                                 Count(overview.pods_without_vpa, "pod"),
                                 " with no VPA; `snug plan` covers every workload."));
  }
  return notes;
}

std::string Describe(const Workload& workload) {
  std::vector<std::string> parts;
  if (!workload.target.empty()) {
    parts.push_back(absl::StrCat(workload.target, workload.update_mode.empty() ? "" : ", mode ",
                                 workload.update_mode, "."));
  }
  if (!workload.problem.empty()) parts.push_back(workload.problem + ".");
  if (std::ranges::any_of(workload.containers, [](const Container& c) { return !!c.reasons; })) {
    parts.push_back(absl::StrCat(
        workload.live ? "Live from the server" : "Recomputed from checkpoints", " with the ",
        NameOf(workload.policy), " policy",
        workload.risk ? absl::StrCat(" at ", NameOf(*workload.risk), " risk") : "", "."));
  }
  return absl::StrJoin(parts, " ");
}

std::string Describe(const Container& container) {
  const std::string pods = container.pods > 0 ? Count(container.pods, "pod") + ". " : "";
  if (!container.reasons) return pods + "No history of it is at hand.";
  const explain::Container& reasons = *container.reasons;
  if (reasons.first_sample == absl::InfinitePast()) return pods + "No CPU samples yet.";
  return absl::StrFormat(
      "%s%s over %s, up to %s. Confidence is %s (%.2f).", pods, Count(reasons.samples, "sample"),
      ShowSpan(reasons.last_sample - reasons.first_sample), ShowTime(reasons.last_sample),
      ShowConfidence(container.Confidence()), container.Confidence().value_or(0));
}

std::vector<std::string> Reasons(const Workload& workload, const Container& container,
                                 model::Resource resource) {
  std::vector<std::string> sentences;
  const Sizing& own = container.resources[resource];
  const explain::Resource* reasons = container.ReasonsFor(resource);
  if (reasons != nullptr) {
    if (!own.live && own.published && own.published < own.uncapped &&
        own.published < reasons->target) {
      // A checkpoint knows nothing of nodes, or of the recommender's flags.
      sentences.push_back(
          absl::StrCat("The recommender lowered the target from ", Show(resource, own.uncapped),
                       " to ", Show(resource, own.published),
                       " to fit a node, a LimitRange, a quota or its own maximum; the VPA's "
                       "Events or --server say which."));
    } else if (own.published && *own.published != reasons->target) {
      sentences.push_back(Disagreement(workload, resource, reasons->target, *own.published));
    }
    std::string sentence =
        explain::Sentence(*reasons, [&](model::Amount amount) { return Show(resource, amount); });
    sentence[0] = absl::ascii_toupper(sentence[0]);
    sentences.push_back(sentence + ".");
  }
  if (own.safe) sentences.push_back(Unsafe(resource, own));
  if (own.higher_limit > 0 && (reasons == nullptr || reasons->higher_limit == 0)) {
    sentences.push_back(absl::StrCat("Its limit is too low and will not follow, so raise that to ",
                                     Show(resource, own.higher_limit), "."));
  }
  if (resource == model::kMemory) AddKills(container, workload.policy, sentences);
  const auto bounds = [&](std::string_view whose, model::Amount lower, model::Amount upper) {
    sentences.push_back(absl::StrCat("The ", whose, " bounds are ", Show(resource, lower), " and ",
                                     Show(resource, upper), "."));
  };
  if (own.lower && own.upper) {
    bounds("published", *own.lower, *own.upper);
  } else if (reasons != nullptr) {
    bounds("computed", reasons->lower, reasons->upper);
  }
  return sentences;
}

}  // namespace vpa::overview
