#include "verify/checks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"

namespace vpa::verify {
namespace {

using model::kCpu;
using model::kMemory;
using plan::kLimits;
using plan::kRequests;
using enum Verdict;

constexpr int64_t kFewestEvents = 3;
constexpr double kRateFactor = 2;
constexpr double kChance = 0.01;
constexpr double kThrottledRise = 0.05;
constexpr double kThrottledFactor = 1.5;
constexpr double kReplicaFactor = 1.25;
constexpr double kReplicaRise = 0.5;
constexpr double kShareRise = 0.1;  // of the time at the maximum, or with Pending pods
constexpr absl::Duration kShortestSpan = absl::Hours(1);

std::string Percent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

Verdict Blame(bool on_change) { return on_change ? kRegressed : kAttention; }

// Whether the change gave more memory and took none, so that undoing it would cure no kills.
bool RaisesMemory(const Promise& promise) {
  const bool limit_rises = promise.Rises(kLimits, kMemory);
  return !promise.Falls(kLimits, kMemory) &&
         (limit_rises || (promise.Rises(kRequests, kMemory) && !promise.Falls(kRequests, kMemory)));
}

// At one rate throughout, the events that fall after the change are binomial.
bool RoseClearly(const History& history, int64_t before_count, int64_t after_count) {
  const double before_days = history.before.pod_days;
  const double after_days = history.after.pod_days;
  const auto before = static_cast<double>(before_count);
  const auto after = static_cast<double>(after_count);
  if (after_count < kFewestEvents || before_days == 0 || after_days == 0 ||
      after / after_days < kRateFactor * before / before_days) {
    return false;
  }
  const double p = after_days / (before_days + after_days);
  double term = std::exp(std::lgamma(before + after + 1) - std::lgamma(before + 1) -
                         std::lgamma(after + 1) + after * std::log(p) + before * std::log1p(-p));
  double chance = term;
  for (int64_t moved = 0; moved < before_count && term > 1e-12; ++moved) {
    const auto i = static_cast<double>(moved);
    term *= (before - i) / (after + i + 1) * p / (1 - p);
    chance += term;
  }
  return chance < kChance;
}

Check Rates(std::string_view name, std::string_view noun, const History& history, int64_t before,
            int64_t after) {
  Check check = {name};
  const auto rate = [](int64_t count, const Tally& tally) {
    return tally.pod_days > 0 ? std::optional(static_cast<double>(count) / tally.pod_days)
                              : std::nullopt;
  };
  if (history.has_restarts || before + after > 0) {
    check.before = rate(before, history.before);
    check.after = rate(after, history.after);
  }
  if (check.after && (check.before || after == 0)) check.verdict = kOk;
  if (after == 0) return check;
  check.detail = Count(after, noun) + " since the change";
  if (!check.before || !check.after) return check;
  absl::StrAppendFormat(&check.detail, " in %.3g pod-days, against %d in %.3g before",
                        history.after.pod_days, before, history.before.pod_days);
  if (RoseClearly(history, before, after)) {
    check.verdict = kRegressed;
    check.detail += " (threshold: 3 or more, at twice the rate, with under 1% odds of chance)";
  }
  return check;
}

// Those in the pods' statuses, which also show the pods that died before any scrape.
Tally ReportedKills(const Evidence& evidence) {
  Tally tally;
  for (const recommender::ReportedKill& report : evidence.subject.kills) {
    const model::OomKill& kill = report.kill;
    const Promise::Sizes* const sizes = evidence.promise.Find(report.container);
    const auto has = [&](const plan::Resources& size) {
      return kill.memory_bytes == std::max<model::Amount>(size[kRequests][kMemory], 0) &&
             (size[kLimits][kMemory] <= 0 || kill.limit_bytes == size[kLimits][kMemory]);
    };
    if (kill.answered || (sizes != nullptr && !has(sizes->after))) continue;
    const bool cut = sizes != nullptr && sizes->CutsMemory();
    const bool resized = cut || (sizes != nullptr && !has(sizes->before));
    if (!resized && kill.time < evidence.history.since.value_or(evidence.promise.time)) continue;
    ++tally.kills;
    tally.kills_where_cut += cut ? 1 : 0;
  }
  return tally;
}

Check Kills(const Evidence& evidence) {
  const History& history = evidence.history;
  const Tally reported = ReportedKills(evidence);
  const int64_t kills = std::max(history.after.kills, reported.kills);
  Check check = Rates("oom_kills", "OOM kill", history, history.before.kills, kills);
  if (kills == 0) return check;
  const bool had_kills = history.before.kills_where_cut > 0 || evidence.promise.had_kills;
  if (RaisesMemory(evidence.promise)) {
    check.verdict = kAttention;
    check.detail += "; memory was raised, so plan again rather than undo it";
  } else if (check.verdict == kRegressed) {
    return check;
  } else if (!had_kills && history.after.kills_where_cut + reported.kills_where_cut > 0) {
    check.verdict = kRegressed;
    check.detail += " (threshold: any kill where memory was cut and none was known before)";
  } else {
    check.verdict = kAttention;
    check.detail += check.before ? "; that is not clearly more than before"
                                 : "; there is no history to compare that with";
  }
  return check;
}

Check Restarts(const Evidence& evidence) {
  const History& history = evidence.history;
  Check check =
      Rates("restarts", "restart", history, history.before.restarts, history.after.restarts);
  if (check.verdict == kOk) check.detail.clear();
  if (check.verdict == kRegressed) {
    check.verdict = Blame(!RaisesMemory(evidence.promise) || history.after.kills == 0);
  } else if (history.unmeasured_restarts >= kFewestEvents) {
    check.verdict = kAttention;
    check.detail = Count(history.unmeasured_restarts, "restart") +
                   " since the plan, of pods that never ran long enough to be measured";
  }
  return check;
}

// kOk if there is enough to compare.
Check Start(std::string_view name, const std::optional<Comparison>& comparison) {
  if (!comparison) return {name};
  return {name, comparison->span < kShortestSpan ? kEarly : kOk, comparison->before,
          comparison->after};
}

Check Throttling(const Evidence& evidence) {
  const Promise& promise = evidence.promise;
  const auto limited = [](const auto& own) { return own.second.after[kLimits][kCpu] > 0; };
  if (std::ranges::none_of(promise.containers, limited)) return {"throttling", kOk};
  Check check = Start("throttling", evidence.history.throttled);
  if (check.verdict != kOk) return check;
  const auto [before, after, span, same_times] = *evidence.history.throttled;
  if (after < before + kThrottledRise || after < before * kThrottledFactor) return check;
  const bool raised = promise.Rises(kLimits, kCpu) && !promise.Falls(kLimits, kCpu);
  check.verdict = Blame(!raised);
  check.detail =
      absl::StrCat("throttled in ", Percent(after), " of CPU periods, against ", Percent(before),
                   " before (threshold: 5 points and 1.5 times more)",
                   raised ? "; the limit was raised, so plan again rather than undo it" : "");
  return check;
}

// By how much the pods' total CPU usage grew, which an HPA would have followed anyway.
double Growth(const History& history) {
  const std::optional<Comparison>& cores = history.cores;
  return cores && cores->before > 0 ? std::max(1.0, cores->after / cores->before) : 1;
}

// As Start, for what an HPA changes through the day.
Check StartDaily(std::string_view name, const std::optional<Comparison>& comparison) {
  Check check = Start(name, comparison);
  if (comparison && !comparison->same_times) check.verdict = kUnverified;
  return check;
}

Check Replicas(const Evidence& evidence) {
  const auto& [promise, subject, history, pending, saw_hpas] = evidence;
  if (!saw_hpas) return {"replicas"};
  // Nothing else makes their number depend on requests.
  if (!subject.hpa) return history.pods ? Start("replicas", history.pods) : Check{"replicas", kOk};
  Check check = StartDaily("replicas", history.pods);
  if (check.verdict != kOk) return check;
  const auto [before, after, span, same_times] = *history.pods;
  const double promised =
      before * (promise.replicas > 0 ? promise.replicas_after / promise.replicas : 1);
  const auto passes = [&](double pods) {
    return after > pods * kReplicaFactor && after >= pods + kReplicaRise;
  };
  if (!passes(promised)) return check;
  check.detail = absl::StrFormat(
      "%.1f pods on average, against %.1f at the same times before and %.1f promised", after,
      before, promised);
  if (after <= before) return check;  // a saving that did not come, which undoing would not mend
  if (passes(promised * Growth(history))) {
    check.verdict = kRegressed;
    check.detail += " (threshold: 25% over the promise, after any growth in load)";
  } else {
    absl::StrAppend(&check.detail, "; the load grew by ", Percent(Growth(history) - 1));
  }
  return check;
}

Check AtMax(const Evidence& evidence) {
  const auto& [promise, subject, history, pending, saw_hpas] = evidence;
  if (!subject.hpa) return {"hpa_at_max", saw_hpas ? kOk : kUnverified};
  Check check = StartDaily("hpa_at_max", history.at_max);
  const std::string told = absl::StrCat("at the HPA's maximum of ", subject.hpa->max);
  if (check.verdict != kOk) {
    if (subject.replicas < subject.hpa->max) return check;
    check.verdict = kAttention;
    check.detail =
        absl::StrFormat("%s now, with too little history to compare; %.1f pods were promised", told,
                        promise.replicas_after);
    return check;
  }
  const auto [before, after, span, same_times] = *history.at_max;
  if (after - before < kShareRise || (after - before) * span < kShortestSpan) return check;
  const bool grew = Growth(history) > kReplicaFactor;
  const bool cut = promise.Falls(kRequests, kCpu) || promise.Falls(kRequests, kMemory);
  check.verdict = Blame(cut && !grew);
  check.detail = absl::StrCat(told, " for ", Percent(after), " of the time, against ",
                              Percent(before), " before (threshold: 10 points and an hour more)",
                              grew ? "; the load grew by " + Percent(Growth(history) - 1) : "");
  return check;
}

Check Pending(const Evidence& evidence) {
  const auto& [promise, subject, history, pending, saw_hpas] = evidence;
  Check check = {"pending", pending ? kOk : kUnverified};
  const double before = history.before.stuck_share;
  const double after = history.after.stuck_share;
  if (history.has_stuck && history.since) check = {check.name, check.verdict, before, after};
  // Smaller pods fit wherever the old ones did, unless an HPA makes more of them.
  const bool larger = promise.Rises(kRequests, kCpu) || promise.Rises(kRequests, kMemory) ||
                      (subject.hpa && subject.replicas > promise.replicas);
  if (after - before >= kShareRise && (after - before) * history.observed >= kShortestSpan) {
    check.verdict = Blame(larger);
    check.detail = absl::StrCat("pods were Pending for ", Percent(after), " of the time, against ",
                                Percent(before), " before (threshold: 10 points and an hour more)");
  } else if (pending && pending->stuck > 0) {
    check.verdict = Blame(larger && before < kShareRise);
    check.detail = absl::StrCat(Count(pending->stuck, "pod"),
                                " of the new size Pending (threshold: 10 minutes)");
    if (before >= kShareRise) check.detail += "; pods were often Pending before";
  } else if (pending && pending->recent > 0) {
    check.verdict = kEarly;
    check.detail = Count(pending->recent, "pod") + " of the new size Pending for under 10 minutes";
  }
  if (check.verdict == kAttention && !larger) check.detail += "; no request was raised";
  return check;
}

}  // namespace

std::vector<Check> RunChecks(const Evidence& evidence) {
  return {Kills(evidence),    Restarts(evidence), Throttling(evidence),
          Replicas(evidence), AtMax(evidence),    Pending(evidence)};
}

}  // namespace vpa::verify
