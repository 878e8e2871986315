#include "cli/verify/verifier.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "cli/cluster_survey.h"
#include "cli/prometheus_finder.h"
#include "cli/terminal.h"
#include "cli/verify/pod_events.h"
#include "kube/path.h"
#include "kube/pod.h"
#include "plan/objects.h"
#include "recommender/objects/container_status.h"

namespace vpa::cli {
namespace {

using verify::Finding;
using verify::Promise;
using verify::Verdict;

constexpr absl::Duration kBaseline = absl::Hours(7 * 24);
constexpr absl::Duration kLongestHistory = absl::Hours(30 * 24);

struct Applied {
  const Promise* promise;
  const plan::Subject* subject;
  verify::History history;
  std::optional<verify::PendingPods> pending;
};
using ByName = std::multimap<std::string_view, Applied>;

// Since it was found to fit no node, or else since it got one, or else since it was made.
absl::Time PendingSince(const kube::PodView& pod, absl::Time now) {
  absl::Time since = pod.meta.Created().value_or(now);
  pod.status.ForEachField([&](const kube::Field& field) {
    if (!field.Is(2, "conditions") || field.Get(1, "type").String() != "PodScheduled") return;
    const std::optional<absl::Time> time = field.Get(4, "lastTransitionTime").Time();
    if (time > absl::UnixEpoch()) since = *time;
  });
  return since;
}

class Verifier {
 public:
  Verifier(Kubectl& kubectl, const verify::SavedPlan& saved, const VerifyRequest& request)
      : kubectl_(kubectl), request_(request), report_{saved, absl::Now()} {}

  absl::StatusOr<Verification> Run() && {
    const recommender::Options options;
    VpaSet vpas(kubectl_, options);
    ASSIGN_OR_RETURN(const plan::Cluster cluster, SurveyCluster(kubectl_, vpas, report_.time));
    for (const plan::Gap& gap : cluster.gaps) {
      if (gap.kind == plan::Gap::Kind::kPlanAndVerify) report_.warnings.push_back(gap.sentence);
    }
    for (const Promise& promise : report_.plan.promises) Place(promise, cluster);
    if (const int64_t gone = report_.CountOf(Verdict::kGone);
        gone > 0 && gone == std::ssize(report_.plan.promises)) {
      report_.warnings.emplace_back(
          "This cluster has none of the plan's workloads. Check --context.");
    }
    if (!applied_.empty()) ReadHistory();
    for (auto& [ns, workloads] : applied_) {
      ReadPending(ns, workloads);
      for (const auto& [name, own] : workloads) {
        report_.findings.push_back(
            verify::Judge({*own.promise, *own.subject, own.history, own.pending, cluster.saw_hpas},
                          request_.min_observed));
      }
    }
    std::ranges::sort(report_.findings, {}, [](const Finding& own) {
      return std::tie(own.verdict, own.promise->change.ns, own.promise->name, own.promise->kind);
    });
    return Verification{std::move(report_), history_};
  }

 private:
  void Place(const Promise& promise, const plan::Cluster& cluster) {
    const plan::Change& change = promise.change;
    const auto key = [](const plan::Subject& own) { return std::tie(own.ns, own.name, own.kind); };
    const auto found = std::ranges::equal_range(
        cluster.subjects, std::tie(change.ns, promise.name, promise.kind), {}, key);
    if (found.empty()) {
      report_.findings.push_back(Missing(promise));
    } else if (std::optional<Finding> finding = verify::Unapplied(promise, found.front())) {
      report_.findings.push_back(*std::move(finding));
    } else {
      applied_[change.ns].emplace(promise.name, Applied{&promise, &found.front()});
    }
  }

  // A kind that may not be listed is missing from the survey too.
  Finding Missing(const Promise& promise) {
    const auto* const kind =
        std::ranges::find(plan::kWorkloadKinds, promise.kind, &plan::WorkloadKind::kind);
    if (kind == std::end(plan::kWorkloadKinds)) {
      return {&promise, Verdict::kUnverified, {"this snug does not know its kind"}};
    }
    const absl::Status status =
        kubectl_.Send({.path = kube::ObjectPath(kind->api_version, kind->resource,
                                                promise.change.ns, promise.name)});
    if (absl::IsNotFound(status)) return {&promise, Verdict::kGone};
    return {&promise,
            Verdict::kUnverified,
            {status.ok() ? "it exists, but is not among the workloads that could be listed"
                         : absl::StrCat("it cannot be read: ", status.message())}};
  }

  void ReadHistory() {
    absl::StatusOr<FoundPrometheus> found = FindPrometheus(kubectl_, request_.prometheus);
    if (!found.ok()) {
      if (!absl::IsNotFound(found.status())) history_ = found.status();
      report_.warnings.push_back(absl::StrCat(
          "Found no Prometheus (", found.status().message(),
          "), so only the cluster's present state is seen. Give --prometheus-address."));
      return;
    }
    report_.source = found->name;
    usage::PrometheusOptions& options = found->options;
    if (!request_.has_history_length) {
      options.length =
          std::clamp(report_.time - report_.plan.time + kBaseline, options.length, kLongestHistory);
    }
    Progress progress(/*quiet=*/false);
    double done = 0;
    usage::FetchOptions fetch = {
        .end = RoundedEnd(options, report_.time),
        .progress =
            [&](std::string_view ns, double fraction) {
              progress.Update("Reading Prometheus",
                              (done + fraction) / static_cast<double>(applied_.size()),
                              ns.substr(0, 40));
            },
        .warn = [this](std::string_view message) { report_.warnings.emplace_back(message); }};
    for (auto& [ns, workloads] : applied_) {
      fetch.ns = ns;
      const absl::Status status = ReadNamespace(options, fetch, workloads);
      ++done;
      if (status.ok()) continue;
      report_.warnings.push_back(absl::StrCat("No history of ", ns, ": ", status.message()));
      if (!absl::IsNotFound(status)) history_.Update(status);
      if (absl::IsUnavailable(status)) break;
    }
  }

  static absl::Status ReadNamespace(const usage::PrometheusOptions& options,
                                    const usage::FetchOptions& fetch, ByName& workloads) {
    ASSIGN_OR_RETURN(const verify::PodEvents events, FetchPodEvents(options, fetch));
    return usage::FetchTraces(options, fetch, [&](const usage::Trace& batch) {
      for (const usage::WorkloadTrace& trace : batch.workloads) {
        const auto [first, last] = workloads.equal_range(trace.ObjectName());
        for (auto& [name, own] : std::ranges::subrange(first, last)) {
          // Without owners a trace's kind is a guess, so the name may have to do.
          if (trace.kind != own.promise->kind && trace.name != name) continue;
          own.history = verify::SplitHistory(*own.promise, trace, events, options.resolution,
                                             own.subject->hpa ? own.subject->hpa->max : 0);
        }
      }
    });
  }

  // The survey has neither their age nor their size.
  void ReadPending(std::string_view ns, ByName& workloads) {
    for (auto& [name, own] : workloads) own.pending.emplace();
    const std::string path = kube::WithQuery(kube::CollectionPath("v1", "pods", ns),
                                             "fieldSelector", "status.phase=Pending");
    const absl::Status status = kubectl_.List({path}, [&](kube::Value object) {
      CountPending(kube::PodView::Read(object), workloads);
      return absl::OkStatus();
    });
    if (status.ok()) return;
    report_.warnings.push_back(absl::StrCat("Pending pods are left out: ", status.message()));
    for (auto& [name, own] : workloads) own.pending.reset();
  }

  void CountPending(const kube::PodView& pod, ByName& workloads) const {
    const kube::OwnerReference owner = pod.meta.Controller().value_or(kube::OwnerReference());
    // These are named after their own owners, with a suffix.
    const bool between = owner.kind == "ReplicaSet" || owner.kind == "Job";
    const auto [first, last] =
        workloads.equal_range(between ? owner.name.substr(0, owner.name.rfind('-')) : owner.name);
    for (auto& [name, own] : std::ranges::subrange(first, last)) {
      const Promise& promise = *own.promise;
      const bool by_replica_set = promise.kind == "Deployment" || promise.kind == "Rollout";
      const bool owns = owner.kind == promise.kind || (owner.kind == "Job" && promise.is_job()) ||
                        (owner.kind == "ReplicaSet" && by_replica_set);
      const bool is_new = std::ranges::all_of(pod.containers, [&](const auto& container) {
        const Promise::Sizes* const sizes = promise.Find(container.name);
        return sizes == nullptr || sizes->IsAfter(recommender::ReadSize(container));
      });
      if (!owns || !is_new) continue;
      const bool stuck = report_.time - PendingSince(pod, report_.time) >= verify::kStuck;
      if (own.pending) ++(stuck ? own.pending->stuck : own.pending->recent);
    }
  }

  Kubectl& kubectl_;
  const VerifyRequest& request_;
  verify::Report report_;
  std::map<std::string_view, ByName> applied_;  // by namespace
  absl::Status history_;
};

}  // namespace

absl::StatusOr<Verification> Verify(Kubectl& kubectl, const verify::SavedPlan& saved,
                                    const VerifyRequest& request) {
  return Verifier(kubectl, saved, request).Run();
}

}  // namespace vpa::cli
