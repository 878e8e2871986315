#include "cli/fleet/source.h"

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "checkpoint/format.h"
#include "cli/engine_flags.h"
#include "cli/fleet/vpa_set.h"
#include "kube/object_meta.h"
#include "recommender/pod_object.h"

namespace vpa::cli {
namespace {

using fleet::Container;
using fleet::Fleet;
using fleet::Workload;
using model::kResources;
using model::Resource;
using recommender::Vpa;
using recommender::VpaStatus;

constexpr size_t kMaxTokenBytes = 1 << 16;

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

void SetReasons(Container& container, explain::Container reasons) {
  for (const explain::Kill& kill : reasons.kills) container.NoteKill(kill.time);
  container.reasons = std::move(reasons);
}

// Fills a fleet in from a set of VPAs whose targets have been resolved.
class ClusterReader {
 public:
  ClusterReader(const VpaSet& vpas, const recommender::Options& options, Fleet& fleet)
      : vpas_(vpas), options_(options), now_(fleet.now) {
    fleet.workloads.reserve(vpas.all().size());
    for (const auto& [key, vpa] : vpas.all()) {
      workloads_[vpa.get()] = &fleet.workloads.emplace_back(Published(*vpa));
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
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    Vpa* vpa = vpas_.Find(meta.ns, object.Get("spec").Get("vpaObjectName").String());
    const std::string_view container = object.Get("spec").Get("containerName").String();
    // That of a container that has left would take a share of the pod's floor.
    if (vpa == nullptr || !Publishes(*vpa, container)) return absl::OkStatus();
    ASSIGN_OR_RETURN(
        checkpoint::Decoded decoded,
        checkpoint::Decode(object.Get("status"), meta.Annotation(checkpoint::kStateAnnotation)));
    RETURN_IF_ERROR(checkpoint::CheckDates(decoded.snapshot, options_.model,
                                           vpa->workload.RulesFor(container), now_));
    vpa->workload.FindOrAdd(container).Absorb(std::move(decoded.snapshot),
                                              model::Source::kSamePods);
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
      SetReasons(container, std::move(reasons));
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

void AddReport(bridge::Report report, Fleet& fleet) {
  const auto key = [](const auto& named) { return std::tie(named.ns, named.name); };
  auto place = std::ranges::lower_bound(fleet.workloads, key(report), {}, key);
  if (place == fleet.workloads.end() || key(*place) != key(report)) {
    place = fleet.workloads.insert(
        place, {.ns = report.ns, .name = report.name, .update_mode = report.update_mode});
    if (!report.target_kind.empty()) place->target = report.target_kind + "/" + report.target_name;
  }
  place->live = true;
  place->policy = report.explanation.policy;
  place->risk = report.explanation.risk;
  for (explain::Container& reasons : report.explanation.containers) {
    Container& container = place->FindOrAdd(reasons.name);
    if (container.pods == 0) container.pods = report.pods;
    for (const Resource resource : kResources) {
      if (const auto& own = reasons.resources[resource]) {
        container.resources[resource].live = own->target;
      }
    }
    SetReasons(container, std::move(reasons));
  }
}

void NoteGap(std::string_view what, const absl::Status& why, Fleet& fleet) {
  if (!why.ok()) fleet.gaps.push_back(absl::StrCat(what, ": ", why.message()));
}

}  // namespace

void FleetSource::AddFlags(FlagSet& flags, KubectlFlags::Scope scope) {
  kubectl_.Add(flags, scope);
  flags.Group("A running Snug, for live detail");
  flags.Add("server", &server_.address, "Its --grpc-address.").type = "HOST:PORT";
  flags.Add("server-tls", &server_.tls, "Use TLS on loopback too, as through a port-forward.");
  flags.Add("server-name", &server_.server_name, "The name in its certificate, if not HOST.");
  flags.Add("server-ca-file", &server_.ca_file, "Trust these PEM certificates.").type = "FILE";
  flags.Add("server-cert-file", &server_.cert_file, "A client certificate.").type = "FILE";
  flags.Add("server-key-file", &server_.key_file, "Its key.").type = "FILE";
  flags.Add("server-token-file", &token_file_, "A Kubernetes token to send.").type = "FILE";
  AddEngineFlags(flags, options_.model, options_.policy);
}

absl::Status FleetSource::Validate() const {
  return ValidateEngineFlags(options_.model, options_.policy);
}

absl::StatusOr<Fleet> FleetSource::Load(const std::string& name, explain::Detail detail) const {
  Fleet fleet = {.now = absl::Now(), .ns = kubectl_.Namespace()};
  if (server_.address.empty()) {
    RETURN_IF_ERROR(ReadCluster(name, detail, fleet));
    return fleet;
  }
  ASSIGN_OR_RETURN(std::vector<bridge::Report> reports, AskServer(fleet.ns, name, detail));
  // A standalone server's workloads have nothing to do with the kubeconfig's cluster.
  if (std::ranges::any_of(reports, [](const auto& own) { return !own.target_kind.empty(); })) {
    NoteGap("Requests and published targets are missing", ReadCluster(name, detail, fleet), fleet);
  }
  for (bridge::Report& report : reports) AddReport(std::move(report), fleet);
  return fleet;
}

absl::StatusOr<std::vector<bridge::Report>> FleetSource::AskServer(const std::string& ns,
                                                                   const std::string& name,
                                                                   explain::Detail detail) const {
  bridge::ClientOptions options = server_;
  options.timeout = kubectl_.timeout();
  if (!token_file_.empty()) {
    ASSIGN_OR_RETURN(const std::string token, ReadFile(token_file_, kMaxTokenBytes));
    options.token = absl::StripAsciiWhitespace(token);
  }
  const auto ask = [&]() -> absl::StatusOr<std::vector<bridge::Report>> {
    ASSIGN_OR_RETURN(const std::unique_ptr<bridge::Client> client, bridge::Connect(options));
    if (name.empty()) return client->List(ns, detail == explain::Detail::kFull);
    ASSIGN_OR_RETURN(bridge::Report report, client->Explain(ns, name));
    return std::vector{std::move(report)};
  };
  absl::StatusOr<std::vector<bridge::Report>> reports = ask();
  if (reports.ok()) return reports;
  return absl::Status(reports.status().code(), Printable(reports.status().message()));
}

absl::Status FleetSource::ReadCluster(const std::string& name, explain::Detail detail,
                                      Fleet& fleet) const {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, kubectl_.Connect());
  VpaSet vpas(*kubectl, options_);
  RETURN_IF_ERROR(vpas.Read(name));
  if (vpas.all().empty()) return absl::OkStatus();
  NoteGap("Some requests are missing", vpas.ResolveTargets(), fleet);
  ClusterReader reader(vpas, options_, fleet);
  NoteGap("Requests are missing", reader.ReadPods(*kubectl), fleet);
  if (server_.address.empty()) {
    NoteGap("Confidence and reasons are missing", reader.ReadCheckpoints(*kubectl, detail), fleet);
  }
  return absl::OkStatus();
}

}  // namespace vpa::cli
