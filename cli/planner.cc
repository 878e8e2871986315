#include "cli/planner.h"

#include <algorithm>
#include <future>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/checkpoint_reader.h"
#include "cli/cluster_survey.h"
#include "cli/vpa_set.h"
#include "usage/prometheus_trace.h"

namespace vpa::cli {
namespace {

using plan::Subject;

class Planner {
 public:
  Planner(Kubectl& kubectl, const PlanRequest& request, Progress& progress)
      : kubectl_(kubectl),
        request_(request),
        progress_(progress),
        options_(request.options),
        service_{.engine = request.engine},
        plan_{.time = absl::Now(), .prices = request.prices, .group_by = request.group_by} {
    options_.TakeFloors(service_.engine);
  }

  absl::StatusOr<plan::Plan> Run() && {
    VpaSet vpas(kubectl_, service_);
    ASSIGN_OR_RETURN(cluster_, SurveyCluster(kubectl_, vpas, plan_.time));
    std::erase_if(cluster_.subjects,
                  [&](const Subject& own) { return !request_.selector.Matches(own.labels); });
    for (const plan::Gap& gap : cluster_.gaps) plan_.unseen.push_back(gap.sentence);
    if (cluster_.subjects.empty())
      plan_.unseen.emplace_back("No workload was found; check -n, -l and --context.");
    decided_.resize(cluster_.subjects.size());
    if (!decided_.empty()) RETURN_IF_ERROR(ReadHistory(vpas));
    for (size_t i = 0; i < decided_.size(); ++i) {
      if (!decided_[i]) {
        engine::Workload nothing(service_.engine);
        Decide(i, {}, nothing);
      }
      plan_.workloads.push_back(std::move(decided_[i]).value_or(plan::Workload()));
    }
    plan::Review(cluster_, plan_);
    return std::move(plan_);
  }

 private:
  absl::Status ReadHistory(const VpaSet& vpas) {
    if (request_.prometheus == nullptr)
      return vpas.all().empty() ? absl::OkStatus() : ReadCheckpoints(vpas);
    const absl::StatusOr<FoundPrometheus>& found = request_.prometheus->Find(kubectl_);
    if (found.ok()) return ReadPrometheus(*found);
    if (!absl::IsNotFound(found.status())) return found.status();
    const std::string why =
        absl::StrCat("found no Prometheus (", Printable(found.status().message()), ")");
    if (vpas.all().empty()) {
      return absl::NotFoundError(
          absl::StrCat(why, ", and no VPA whose checkpoints would do; give --prometheus-address"));
    }
    plan_.unseen.push_back(absl::StrCat(
        "Snug ", why,
        ", so it sees only workloads with a VPA, and no throttling. Give --prometheus-address."));
    return ReadCheckpoints(vpas);
  }

  void Prepare(const Subject& subject, engine::Workload& workload) const {
    workload.Configure(plan::SettingsFor(subject));
    workload.SetScaling({subject.hpa});
  }

  void Decide(size_t index, const plan::History& history, engine::Workload& workload) {
    const Subject& subject = cluster_.subjects[index];
    decided_[index] =
        plan::Decide(subject, cluster_.namespaces.find(subject.ns)->second.limit_range, history,
                     options_, plan_.time, workload);
  }

  // Without kube-state-metrics a trace's kind is a guess, so the name may have to do.
  std::optional<size_t> SubjectOf(const usage::WorkloadTrace& trace) const {
    using Name = std::pair<std::string_view, std::string_view>;
    const auto named =
        std::ranges::equal_range(cluster_.subjects, Name(trace.ns, trace.ObjectName()), {},
                                 [](const Subject& own) { return Name(own.ns, own.name); });
    auto found = std::ranges::find(named, trace.kind, &Subject::kind);
    const bool has_namesake = trace.name != trace.ObjectName();
    if (found == named.end() && named.size() == 1 && !has_namesake) found = named.begin();
    return found != named.end() ? std::optional<size_t>(found - cluster_.subjects.begin())
                                : std::nullopt;
  }

  void DecideAll(const usage::Trace& batch) {
    for (const usage::WorkloadTrace& trace : batch.workloads) {
      const std::optional<size_t> index = SubjectOf(trace);
      if (!index) continue;
      engine::Workload workload(service_.engine);
      Prepare(cluster_.subjects[*index], workload);
      const plan::History history = plan::Replay(trace, request_.timeline_points, workload);
      shows_kills_ |= history.shows_kills;
      Decide(*index, history, workload);
    }
  }

  absl::Status ReadPrometheus(const FoundPrometheus& prometheus) {
    plan_.source = prometheus.name;
    usage::FetchOptions fetch = {
        kubectl_.ns(), RoundedEnd(prometheus.options, plan_.time),
        [this](std::string_view ns, double fraction) {
          progress_.Update("Reading Prometheus", fraction, ns.substr(0, 40));
        },
        [this](std::string_view message) { plan_.unseen.emplace_back(message); }};
    fetch.wanted = [this](std::string_view ns) {
      return std::ranges::binary_search(
          cluster_.subjects, ns, {}, [](const Subject& own) { return std::string_view(own.ns); });
    };
    // One batch is replayed while the next is fetched.
    std::future<void> replaying;
    absl::Status status = usage::FetchTraces(prometheus.options, fetch, [&](usage::Trace trace) {
      if (replaying.valid()) replaying.get();
      replaying =
          std::async(std::launch::async, [this, batch = std::move(trace)] { DecideAll(batch); });
    });
    if (replaying.valid()) replaying.get();
    progress_.Clear();
    if (absl::IsNotFound(status)) {
      plan_.unseen.emplace_back(status.message());
    } else if (!status.ok() && !absl::IsDataLoss(status)) {
      return status;
    } else if (std::ranges::none_of(decided_, [](const auto& own) { return own.has_value(); })) {
      plan_.unseen.emplace_back(
          "No pod in Prometheus is of these workloads. See that it is this cluster's, and has "
          "kube_replicaset_owner if it has kube_pod_owner.");
    } else if (!shows_kills_) {
      plan_.unseen.emplace_back(
          "Prometheus has no requests from kube-state-metrics, so past OOM kills and limits are "
          "not seen.");
    }
    return absl::OkStatus();
  }

  absl::Status ReadCheckpoints(const VpaSet& vpas) {
    plan_.source = "the VPAs' checkpoints";
    std::vector<recommender::Vpa*> of_subject;
    of_subject.reserve(decided_.size());
    for (const Subject& subject : cluster_.subjects) {
      of_subject.push_back(vpas.Find(subject.ns, subject.vpa));
      if (of_subject.back() != nullptr) Prepare(subject, of_subject.back()->workload());
    }
    RETURN_IF_ERROR(RestoreCheckpoints(kubectl_, vpas, plan_.time).status());
    for (size_t i = 0; i < of_subject.size(); ++i) {
      if (of_subject[i] != nullptr)
        Decide(i, plan::History::Of(of_subject[i]->workload()), of_subject[i]->workload());
    }
    return absl::OkStatus();
  }

  Kubectl& kubectl_;
  const PlanRequest& request_;
  Progress& progress_;
  plan::Options options_;
  recommender::Options service_;
  plan::Plan plan_;
  plan::Cluster cluster_;
  std::vector<std::optional<plan::Workload>> decided_;  // by subject
  bool shows_kills_ = false;
};

}  // namespace

absl::StatusOr<plan::Plan> MakePlan(Kubectl& kubectl, const PlanRequest& request,
                                    Progress& progress) {
  return Planner(kubectl, request, progress).Run();
}

}  // namespace vpa::cli
