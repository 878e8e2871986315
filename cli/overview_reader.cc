#include "cli/overview_reader.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "cli/checkpoint_reader.h"
#include "cli/hpa_review.h"
#include "cli/pod_requests.h"
#include "cli/target_review.h"
#include "cli/vpa_set.h"
#include "recommender/objects/pod_object.h"

namespace vpa::cli {
namespace {

using model::kResources;
using model::Resource;
using overview::Container;
using overview::Overview;
using overview::Workload;
using Role = kube::PodView::Container::Role;
using recommender::Vpa;
using recommender::VpaStatus;

bool Publishes(const Vpa& vpa, std::string_view container) {
  return std::ranges::count(vpa.object().status.containers, container,
                            &VpaStatus::Container::name) > 0;
}

// The checkpoint of a container that has left would take a share of the pod's floor. But an HPA
// also counts those that are not sized.
Restoring WhenToRestore(const Vpa& vpa, std::string_view container) {
  if (Publishes(vpa, container)) return Restoring::kAlways;
  return vpa.workload().scaling().hpa ? Restoring::kIfItHasDemand : Restoring::kNever;
}

Workload Published(const Vpa& vpa) {
  Workload workload = {
      .ns = std::string(vpa.ns()),
      .name = std::string(vpa.name()),
      .target = vpa.object().target.empty()
                    ? ""
                    : absl::StrCat(vpa.object().target.kind, "/", vpa.object().target.name),
      .update_mode = std::string(NameOf(vpa.workload().settings().update_mode)),
      .problem = std::string(vpa.target_problem())};
  for (const VpaStatus::Container& stored : vpa.object().status.containers) {
    for (const Resource resource : kResources) {
      const auto amount = [&](VpaStatus::Kind kind) -> std::optional<model::Amount> {
        const int64_t thousandths = stored.values[kind][resource];
        if (thousandths < 0) return std::nullopt;
        return model::AmountOf(resource, kube::Quantity::FromMilli(thousandths));
      };
      workload.FindOrAdd(stored.name).resources[resource] = {
          .published = amount(VpaStatus::kTarget),
          .lower = amount(VpaStatus::kLowerBound),
          .upper = amount(VpaStatus::kUpperBound),
          .uncapped = amount(VpaStatus::kUncappedTarget)};
    }
  }
  return workload;
}

// Fills an overview in from a set of VPAs whose targets have been resolved.
class ClusterReader {
 public:
  ClusterReader(const VpaSet& vpas, Overview& overview) : vpas_(vpas), now_(overview.now) {
    overview.workloads.reserve(vpas.all().size());
    for (const auto& [key, vpa] : vpas.all()) {
      workloads_[vpa.get()] = &overview.workloads.emplace_back(Published(*vpa));
    }
  }

  int64_t pods_without_vpa() const { return pods_without_vpa_; }

  absl::Status ReadHpas(Kubectl& kubectl) {
    absl::Status status = hpas_.Read(kubectl);
    for (const auto& [key, vpa] : vpas_.all()) hpas_.TellAsPublished(*vpa);
    return status;
  }

  absl::Status ReadPods(Kubectl& kubectl) {
    RETURN_IF_ERROR(
        kubectl.List("v1", "pods", kubectl.ns(), [this](kube::Value pod) { return AddPod(pod); }));
    for (const auto& [key, tally] : tallies_) {
      Container& container = key.first->FindOrAdd(key.second);
      container.pods = tally.pods;
      container.counted_pods = tally.counted_pods;
      for (const Resource resource : kResources) {
        container.resources[resource].request =
            (tally.requests[resource] + tally.pods / 2) / tally.pods;
        container.resources[resource].counted_requests = tally.counted_requests[resource];
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadCheckpoints(Kubectl& kubectl, GivenPolicy given, explain::Detail detail) {
    // As in the service, the containers are known before their checkpoints are read.
    for (const auto& [key, vpa] : vpas_.all()) {
      for (const auto& published : vpa->object().status.containers)
        vpa->workload().AddContainer(published.name);
    }
    ASSIGN_OR_RETURN(PolicyNotes notes, RestoreCheckpoints(kubectl, vpas_, now_, WhenToRestore));
    for (const auto& [key, vpa] : vpas_.all()) {
      Recompute(*vpa, in_use_[vpa.get()] = WithPolicyInUse(*vpa, notes[vpa.get()], given), detail);
    }
    return absl::OkStatus();
  }

  void ReviewTargets(Kubectl& kubectl, Overview& overview) {
    overview.NoteGap("Quotas are left out", review_.ReadQuotas(kubectl));
    for (const auto& [key, vpa] : vpas_.all()) hpas_.Tell(*vpa);
    review_.Run(vpas_, [this](const Vpa& vpa) -> TargetReview::Shown {
      const auto found = in_use_.find(&vpa);
      return {workloads_[&vpa], found != in_use_.end() ? found->second : vpa.workload().settings()};
    });
    for (const auto& [vpa, workload] : workloads_) hpas_.Show(*vpa, *workload);
  }

 private:
  struct Tally {
    int64_t pods = 0;
    int64_t counted_pods = 0;
    model::Usage requests = {};
    model::Usage counted_requests = {};
  };

  absl::Status AddPod(kube::Value object) {
    const kube::PodView view = kube::PodView::Read(object);
    ASSIGN_OR_RETURN(const recommender::PodObject pod, recommender::ReadPod(view, now_));
    const recommender::VpaList matching = vpas_.Matching(pod.ns, pod.pod_template.labels);
    pods_without_vpa_ += matching.empty() && !pod.finished ? 1 : 0;
    if (matching.empty()) return absl::OkStatus();
    for (Vpa* vpa : matching) {
      if (!pod.finished && !pod.pending) review_.AddPod(pod, *vpa);
      hpas_.AddPod(view, *vpa);
    }
    const std::vector<model::Usage> in_force = RequestsInForce(view, *workloads_[matching.front()]);
    for (size_t i = 0; i < view.containers.size(); ++i) {
      const std::string name(view.containers[i].name);
      const model::Usage& requests = in_force[i];
      std::vector<recommender::ReportedKill> kills;
      recommender::ReadKills(view, view.containers[i], now_, kills);
      // An init container is never sized, so it is shown only while it is a risk.
      const bool lately_killed =
          !kills.empty() && now_ - kills.back().kill.time < overview::kRecentKill;
      if (view.containers[i].role == Role::kInit && !lately_killed) continue;
      for (const Vpa* vpa : matching) {
        for (const auto& report : kills)
          workloads_[vpa]->FindOrAdd(name).NoteKill(report.kill.time);
      }
      if (pod.finished) continue;
      bool counted = false;
      for (const Vpa* vpa : matching) {
        Tally& tally = tallies_[{workloads_[vpa], name}];
        const bool counts = !counted && (Publishes(*vpa, name) || vpa == matching.back());
        counted |= counts;
        ++tally.pods;
        tally.counted_pods += counts ? 1 : 0;
        for (const Resource resource : kResources) {
          tally.requests[resource] += requests[resource];
          if (counts) tally.counted_requests[resource] += requests[resource];
        }
      }
    }
    return absl::OkStatus();
  }

  void Recompute(const Vpa& vpa, engine::Settings settings, explain::Detail detail) {
    const engine::Workload& sized = vpa.workload();
    Workload& workload = *workloads_[&vpa];
    explain::Explanation own = explain::Explain(sized, sized.Preview(settings), detail);
    workload.policy = own.policy;
    workload.risk = own.risk;
    for (explain::Container& reasons : own.containers) {
      if (sized.Find(reasons.name)->empty()) continue;
      Container& container = workload.FindOrAdd(reasons.name);
      container.SetReasons(std::move(reasons));
    }

    for (const policy::Kind kind : policy::kKinds) {
      if (kind == own.policy || detail == explain::Detail::kBrief) continue;
      settings.policy.kind = kind;
      const engine::Advice advice = sized.Preview(settings);
      for (const engine::ContainerAdvice& container : advice.containers) {
        for (const Resource resource : kResources) {
          const auto& result = container.resources[resource];
          if (!result || !result->measured) continue;
          workload.FindOrAdd(container.name)
              .resources[resource]
              .alternatives.emplace_back(kind, AmountOf(resource, result->target));
        }
      }
    }
  }

  const VpaSet& vpas_;
  const absl::Time now_;
  std::map<const Vpa*, Workload*> workloads_;
  std::map<const Vpa*, engine::Settings> in_use_;
  int64_t pods_without_vpa_ = 0;
  TargetReview review_;
  HpaReview hpas_;
  std::map<std::pair<Workload*, std::string>, Tally> tallies_;  // by container
};

}  // namespace

absl::Status ReadOverview(Kubectl& kubectl, const recommender::Options& options, GivenPolicy given,
                          const std::string& name, std::optional<explain::Detail> detail,
                          overview::Overview& overview) {
  VpaSet vpas(kubectl, options);
  RETURN_IF_ERROR(vpas.Read(name));
  if (vpas.all().empty()) return absl::OkStatus();
  overview.NoteGap("Some requests are missing", vpas.ResolveTargets());
  ClusterReader reader(vpas, overview);
  overview.NoteGap("HPAs are left out", reader.ReadHpas(kubectl));
  overview.NoteGap("Requests are missing", reader.ReadPods(kubectl));
  if (name.empty() && overview.gaps.empty()) overview.pods_without_vpa = reader.pods_without_vpa();
  if (detail) {
    overview.NoteGap("Confidence and reasons are missing",
                     reader.ReadCheckpoints(kubectl, given, *detail));
  }
  reader.ReviewTargets(kubectl, overview);
  return absl::OkStatus();
}

}  // namespace vpa::cli
