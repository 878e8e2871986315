#include "cli/overview_reader.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "checkpoint/format.h"
#include "cli/vpa_set.h"
#include "kube/object_meta.h"
#include "recommender/objects/pod_object.h"
#include "recommender/storage/checkpoint_object.h"

namespace vpa::cli {
namespace {

using model::kResources;
using model::Resource;
using overview::Container;
using overview::Overview;
using overview::Workload;
using recommender::Vpa;
using recommender::VpaStatus;

bool Publishes(const Vpa& vpa, std::string_view container) {
  return std::ranges::count(vpa.stored.containers, container, &VpaStatus::Container::name) > 0;
}

Workload Published(const Vpa& vpa) {
  Workload workload = {
      .ns = vpa.ns,
      .name = vpa.name,
      .target = vpa.target.empty() ? "" : absl::StrCat(vpa.target.kind, "/", vpa.target.name),
      .update_mode = std::string(recommender::kUpdateModes[vpa.update_mode()]),
      .problem = vpa.target_problem};
  for (const VpaStatus::Container& stored : vpa.stored.containers) {
    for (const Resource resource : kResources) {
      const auto amount = [&](VpaStatus::Kind kind) -> std::optional<model::Amount> {
        const int64_t thousandths = stored.values[kind][resource];
        if (thousandths < 0) return std::nullopt;
        return policy::AmountOf(resource, kube::Quantity::FromMilli(thousandths));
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
  ClusterReader(const VpaSet& vpas, const recommender::Options& options, Overview& overview)
      : vpas_(vpas), options_(options), now_(overview.now) {
    overview.workloads.reserve(vpas.all().size());
    for (const auto& [key, vpa] : vpas.all()) {
      workloads_[vpa.get()] = &overview.workloads.emplace_back(Published(*vpa));
    }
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

  absl::Status ReadCheckpoints(Kubectl& kubectl, explain::Detail detail) {
    RETURN_IF_ERROR(kubectl.List(recommender::kVpaApiVersion, recommender::kCheckpointResource,
                                 kubectl.ns(),
                                 [this](kube::Value object) { return AddCheckpoint(object); }));
    for (const auto& [key, vpa] : vpas_.all()) Recompute(*vpa, detail);
    return absl::OkStatus();
  }

 private:
  struct Tally {
    int64_t pods = 0;
    int64_t counted_pods = 0;
    model::Usage requests = {};
    model::Usage counted_requests = {};
  };

  absl::Status AddPod(kube::Value object) {
    ASSIGN_OR_RETURN(const recommender::PodObject pod, recommender::ReadPod(object, now_));
    const recommender::VpaList matching = vpas_.Matching(pod.ns, pod.pod_template.labels);
    for (const Vpa* vpa : matching) {
      for (const recommender::ReportedKill& report : pod.kills) {
        workloads_[vpa]->FindOrAdd(report.container).NoteKill(report.kill.time);
      }
    }
    if (pod.finished || matching.empty()) return absl::OkStatus();
    for (const std::string& name : pod.pod_template.containers) {
      const model::Usage requests = recommender::ReadRequests(object, name);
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

  absl::Status AddCheckpoint(kube::Value object) {
    const auto stored = recommender::CheckpointObject::Read(object);
    Vpa* vpa = vpas_.Find(stored.meta.ns, stored.vpa);
    // That of a container that has left would take a share of the pod's floor.
    if (vpa == nullptr || !Publishes(*vpa, stored.container)) return absl::OkStatus();
    ASSIGN_OR_RETURN(checkpoint::Decoded decoded, stored.Decode(vpa, now_));
    vpa->workload.FindOrAdd(stored.container)
        .Absorb(std::move(decoded.snapshot), model::Source::kSamePods);
    return absl::OkStatus();
  }

  void Recompute(Vpa& vpa, explain::Detail detail) {
    for (const VpaStatus::Container& stored : vpa.stored.containers) {
      vpa.workload.FindOrAdd(stored.name);
    }
    Workload& workload = *workloads_[&vpa];
    explain::Explanation own =
        explain::Explain(vpa.workload, vpa.settings, options_.policy, detail);
    workload.policy = own.policy;
    workload.risk = own.risk;
    for (explain::Container& reasons : own.containers) {
      if (vpa.workload.Find(reasons.name)->empty()) continue;
      Container& container = workload.FindOrAdd(reasons.name);
      container.SetReasons(std::move(reasons));
    }
    if (detail == explain::Detail::kBrief) return;

    policy::Settings other = vpa.settings;
    other.policy = own.policy == policy::Policy::kClassic ? policy::Policy::kAdaptive
                                                          : policy::Policy::kClassic;
    for (const auto& [history, results] : policy::Recommend(vpa.workload, other, options_.policy)) {
      for (const Resource resource : kResources) {
        if (history->empty() || !results[resource]) continue;
        workload.FindOrAdd(history->name()).resources[resource].alternative =
            policy::AmountOf(resource, results[resource]->target);
      }
    }
  }

  const VpaSet& vpas_;
  const recommender::Options& options_;
  const absl::Time now_;
  std::map<const Vpa*, Workload*> workloads_;
  std::map<std::pair<Workload*, std::string>, Tally> tallies_;  // by container
};

}  // namespace

absl::Status ReadOverview(Kubectl& kubectl, const recommender::Options& options,
                          const std::string& name, std::optional<explain::Detail> detail,
                          overview::Overview& overview) {
  VpaSet vpas(kubectl, options);
  RETURN_IF_ERROR(vpas.Read(name));
  if (vpas.all().empty()) return absl::OkStatus();
  overview.NoteGap("Some requests are missing", vpas.ResolveTargets());
  ClusterReader reader(vpas, options, overview);
  overview.NoteGap("Requests are missing", reader.ReadPods(kubectl));
  if (detail) {
    overview.NoteGap("Confidence and reasons are missing",
                     reader.ReadCheckpoints(kubectl, *detail));
  }
  return absl::OkStatus();
}

}  // namespace vpa::cli
