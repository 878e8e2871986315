#include "recommender/inputs/kill_queue.h"

#include <algorithm>

#include "absl/log/log.h"

namespace vpa::recommender {
namespace {

// An eviction event can come before the pod does, since the two have separate watches.
constexpr int kWaitForPodLoops = 3;

}  // namespace

void KillQueue::Push(std::string_view ns, std::string_view pod, std::vector<ReportedKill> kills) {
  std::pair<std::string, std::string> key(ns, pod);
  if (by_pod_.size() >= kMaxPods && !by_pod_.contains(key)) {
    LOG_EVERY_N_SEC(ERROR, 60) << "OOM kills of over " << kMaxPods << " pods wait; dropping more";
    return telemetry_.CountKill("overflow");
  }
  std::vector<ReportedKill>& waiting = by_pod_[std::move(key)].kills;
  for (ReportedKill& report : kills) {
    const auto same = [&](const ReportedKill& other) {
      return other.kill.id == report.kill.id && other.container == report.container;
    };
    if (std::ranges::any_of(waiting, same)) continue;
    if (waiting.size() == kMaxKillsPerPod) waiting.erase(waiting.begin());
    waiting.push_back(std::move(report));
  }
}

void KillQueue::Drain(absl::Time now, bool vpas_only, absl::FunctionRef<void(Vpa&)> counted) {
  absl::erase_if(by_pod_, [&](auto& entry) {
    const auto& [ns, name] = entry.first;
    TrackedPod* pod = cluster_.FindPod(ns, name);
    if (pod == nullptr) return false;
    const VpaList& vpas = pod->group->vpas;
    if (vpas.empty() ? vpas_only || !pod->group->unclaimed
                     : std::ranges::any_of(vpas, [](const Vpa* vpa) { return vpa->restoring(); })) {
      return false;
    }
    bool any = false;
    for (ReportedKill& report : entry.second.kills) any |= Count(*pod, ns, report, now);
    for (Vpa* vpa : vpas) {
      if (any) counted(*vpa);
    }
    return true;
  });
}

bool KillQueue::Count(TrackedPod& pod, std::string_view ns, ReportedKill& report, absl::Time now) {
  model::Outcome outcome = pod.AddKill(report.container, report.kill, now);
  const bool misdated = outcome == model::Outcome::kFuture;
  if (misdated) {  // the node's clock is wrong, but the kill is real
    report.kill.time = now;
    outcome = pod.AddKill(report.container, report.kill, now);
  }
  if (outcome == model::Outcome::kStale) telemetry_.CountKill("stale");
  if (outcome == model::Outcome::kUntracked) telemetry_.CountKill("untracked");
  if (outcome != model::Outcome::kCounted) return false;
  telemetry_.CountKill(misdated ? "future" : "counted");
  if (!pod.group->vpas.empty()) {
    VLOG(2) << "Counted an OOM kill of container " << report.container << " in pod " << ns << "/"
            << pod.name();
  }
  return true;
}

void KillQueue::EndLoop() {
  absl::erase_if(by_pod_, [&](auto& entry) {
    if (cluster_.FindPod(entry.first.first, entry.first.second) != nullptr) return false;
    if (++entry.second.loops_without_pod <= kWaitForPodLoops) return false;
    for (size_t i = 0; i < entry.second.kills.size(); ++i) telemetry_.CountKill("untracked");
    return true;
  });
}

}  // namespace vpa::recommender
