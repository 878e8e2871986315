#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/vpa_set.h"
#include "hpa/object.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "kube/pod.h"

namespace vpa::cli::doctor {
namespace {

using recommender::Vpa;
using recommender::VpaList;

// VPAs by their target's namespace, kind and name. The kind is in lower case, as an HPA may give
// it.
using ByTarget = std::map<std::tuple<std::string, std::string, std::string>, VpaList>;

std::string NameOf(const Vpa& vpa) { return absl::StrCat("VPA ", vpa.ns(), "/", vpa.name()); }

bool Acts(const Vpa* vpa) {
  return vpa->workload().settings().update_mode != engine::UpdateMode::kOff;
}

ByTarget::key_type KeyOf(std::string_view ns, std::string_view kind, std::string_view name) {
  return {std::string(ns), absl::AsciiStrToLower(kind), std::string(name)};
}

const VpaList* Targeting(const ByTarget& targets, std::string_view ns, std::string_view kind,
                         std::string_view name) {
  const auto found = targets.find(KeyOf(ns, kind, name));
  return found == targets.end() ? nullptr : &found->second;
}

// What one pass over the pods shows.
struct PodSurvey {
  absl::Status status;
  std::map<std::string, VpaList> overlaps;  // by their names
  // A pod of each VPA that waits to start, and one that its target owns but does not select.
  std::map<const Vpa*, std::string> pending;
  std::map<const Vpa*, std::string> unselected;

  void NoteOverlap(const VpaList& group) {
    if (group.size() < 2) return;
    const auto name = [](std::string* out, const Vpa* vpa) { out->append(vpa->name()); };
    overlaps.emplace(absl::StrCat("VPAs ", group[0]->ns(), "/", absl::StrJoin(group, ", ", name)),
                     group);
  }
};

// Those that target the pod's controller, or the Deployment or CronJob that it is named after.
const VpaList* TargetingOwner(const ByTarget& targets, const kube::ObjectMeta& pod) {
  const std::optional<kube::OwnerReference> owner = pod.Controller();
  if (!owner) return nullptr;
  if (const VpaList* direct = Targeting(targets, pod.ns, owner->kind, owner->name)) return direct;
  if (owner->kind != "Job" && owner->kind != "ReplicaSet") return nullptr;
  return Targeting(targets, pod.ns, owner->kind == "Job" ? "CronJob" : "Deployment",
                   owner->name.substr(0, owner->name.rfind('-')));
}

PodSurvey SurveyPods(Kubectl& kubectl, const VpaSet& vpas, const ByTarget& targets) {
  PodSurvey survey;
  for (const auto& [target, group] : targets) survey.NoteOverlap(group);
  survey.status = kubectl.List("v1", "pods", kubectl.ns(), [&](kube::Value object) {
    const kube::PodView pod = kube::PodView::Read(object);
    const VpaList matching =
        vpas.Matching(pod.meta.ns, kube::Labels::Read(pod.meta.value, 11, "labels"));
    if (!pod.finished()) survey.NoteOverlap(matching);
    for (const Vpa* vpa : matching) {
      if (pod.pending()) survey.pending.emplace(vpa, pod.meta.name);
    }
    if (const VpaList* owners = TargetingOwner(targets, pod.meta)) {
      for (const Vpa* vpa : *owners) {
        if (vpa->resolved() && std::ranges::count(matching, vpa) == 0)
          survey.unselected.emplace(vpa, pod.meta.name);
      }
    }
    return absl::OkStatus();
  });
  return survey;
}

// For a VPA that its recommender finds no pods for.
Finding WhyNoPods(const Vpa& vpa, const PodSurvey& pods) {
  if (vpa.resolved() && !vpa.selector()) {
    return {
        Severity::kWarning, NameOf(vpa),
        "Its target's selector matches nothing, so its pods are never sampled.",
        "Give the target's pod template labels of its own; a CronJob's pods are found by those."};
  }
  if (const auto pod = pods.unselected.find(&vpa); pod != pods.unselected.end()) {
    return {Severity::kWarning, NameOf(vpa),
            absl::StrCat("Its target owns pod ", pod->second, ", but selects other labels."),
            "Make the target's selector, or a CronJob's template labels, match the labels of its "
            "pods."};
  }
  if (const auto pod = pods.pending.find(&vpa); pod != pods.pending.end()) {
    return {Severity::kWarning, NameOf(vpa),
            "Its pods are Pending, and are not sampled until they run.",
            absl::StrCat("See why with `kubectl describe pod ", pod->second, "`.")};
  }
  if (!pods.status.ok())
    return {Severity::kInfo, NameOf(vpa), "Its selector matches no running pod.",
            "Check its target's pods and their labels."};
  return {Severity::kInfo, NameOf(vpa), "It has no pods, and so no recommendation.",
          "Scale its target up, or delete the VPA."};
}

absl::Status FindBrokenTargets(const VpaSet& vpas, const absl::Status& resolved,
                               const PodSurvey& pods, Check& check) {
  for (const auto& [key, vpa] : vpas.all()) {
    for (const std::string& problem : vpa->workload().settings().policy.problems) {
      check.findings.push_back({Severity::kWarning, NameOf(*vpa), problem + ".",
                                "Correct the annotation, or remove it."});
    }
    if (!vpa->target_problem().empty()) {
      check.findings.push_back({Severity::kError, NameOf(*vpa),
                                absl::StrCat(vpa->target_problem(), "."),
                                "Point spec.targetRef at the pods' topmost controller, or delete "
                                "the VPA."});
    } else if (vpa->object().status.conditions.IsTrue("NoPodsMatched") ||
               (vpa->resolved() && !vpa->selector())) {
      // Having a recommendation and no pods is as it should be between runs.
      Finding finding = WhyNoPods(*vpa, pods);
      if (vpa->object().status.containers.empty() || finding.severity != Severity::kInfo)
        check.findings.push_back(std::move(finding));
    } else if (vpa->object().status.containers.empty()) {
      check.findings.push_back(
          {Severity::kWarning, NameOf(*vpa), "It has no recommendation.",
           "Unless it is new or its containers are switched off, see that a recommender "
           "serves its namespace and the name in spec.recommenders."});
    }
  }
  return resolved;
}

absl::Status FindOverlaps(const PodSurvey& pods, Check& check) {
  for (const auto& [names, group] : pods.overlaps) {
    if (std::ranges::count_if(group, Acts) > 1) {
      check.findings.push_back({Severity::kError, names,
                                "They select the same pods, and only one of them can apply.",
                                "Delete all but one, set the others' updateMode to Off, or narrow "
                                "their targets' selectors."});
    } else {
      check.findings.push_back({Severity::kInfo, names,
                                "They select the same pods, but at most one of them acts.",
                                "Unless you are comparing them, delete all but one."});
    }
  }
  return pods.status;
}

// Whether the VPA sets the resource's request in that container, or with no name in any.
bool Controls(const Vpa& vpa, std::string_view container, model::Resource resource) {
  const auto controls = [&](std::string_view name) {
    const engine::ContainerPolicy& own = vpa.workload().settings().For(name);
    return !own.off && own.controlled[resource];
  };
  if (!container.empty()) return controls(container);
  if (!vpa.object().status.containers.empty()) {
    return std::ranges::any_of(vpa.object().status.containers,
                               [&](const auto& stored) { return controls(stored.name); });
  }
  return controls("*") ||
         std::ranges::any_of(vpa.workload().settings().containers,
                             [&](const auto& own) { return controls(own.container); });
}

// Utilization is usage over the request, so each autoscaler moves the other's input.
void JudgeHpa(const hpa::Hpa& hpa, const Vpa& vpa, Check& check) {
  if (!hpa.DependsOnRequests() || IsSizedForHpa(vpa.object().status)) return;
  for (const model::Resource resource : model::kResources) {
    const auto conflicts = [&](const hpa::Metric& metric) {
      return metric.resource == resource && Controls(vpa, metric.container, resource);
    };
    if (std::ranges::none_of(hpa.metrics, conflicts)) continue;
    const std::string_view name = model::kResourceNames[resource];
    check.findings.push_back(
        {Acts(&vpa) ? Severity::kError : Severity::kInfo, NameOf(vpa),
         Acts(&vpa)
             ? absl::StrCat("It and HPA ", hpa.name, " both steer on ", name, ".")
             : absl::StrCat("Its ", name, " target ignores HPA ", hpa.name,
                            ". Do not copy it: a smaller request only makes the HPA add pods."),
         absl::StrCat("Run Snug with --with-hpas (the chart's withHpas), or leave ", name,
                      " out of the VPA's controlledResources.")});
  }
}

absl::Status FindHpaConflicts(Kubectl& kubectl, const ByTarget& targets, Check& check) {
  return kubectl.List(hpa::kApiVersion, hpa::kResource, kubectl.ns(), [&](kube::Value object) {
    const hpa::Object own = hpa::Object::Read(object);
    const VpaList* vpas =
        Targeting(targets, kube::ObjectMeta::Of(object).ns, own.target_kind, own.target_name);
    if (vpas == nullptr) return absl::OkStatus();
    for (const Vpa* vpa : *vpas) JudgeHpa(*own.hpa, *vpa, check);
    return absl::OkStatus();
  });
}

absl::Status FindUncovered(Kubectl& kubectl, const ByTarget& targets, Check& check) {
  constexpr struct {
    std::string_view api_version;
    std::string_view kind;
    std::string_view resource;
  } kKinds[] = {{"apps/v1", "Deployment", "deployments"},
                {"apps/v1", "StatefulSet", "statefulsets"},
                {"apps/v1", "DaemonSet", "daemonsets"},
                {"batch/v1", "CronJob", "cronjobs"}};
  absl::Status status;
  for (const auto& [api_version, kind, resource] : kKinds) {
    status.Update(kubectl.List(
        {kube::CollectionPath(api_version, resource, kubectl.ns()), kube::Accept::kMetadata},
        [&](kube::Value object) {
          const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
          const std::optional<kube::OwnerReference> owner = meta.Controller();
          if (Targeting(targets, meta.ns, kind, meta.name) == nullptr &&
              (!owner || Targeting(targets, meta.ns, owner->kind, owner->name) == nullptr)) {
            check.findings.push_back(
                {Severity::kInfo, absl::StrCat(kind, " ", meta.ns, "/", meta.name),
                 "It has no VPA.", "Create one with updateMode Off, which changes no pod."});
          }
          return absl::OkStatus();
        }));
  }
  return status;
}

}  // namespace

std::vector<Check> CheckWorkloads(Kubectl& kubectl) {
  const recommender::Options options;
  VpaSet vpas(kubectl, options);
  const absl::Status read = vpas.Read();
  const absl::Status resolved = read.ok() ? vpas.ResolveTargets() : read;
  ByTarget targets;
  for (const auto& [key, vpa] : vpas.all()) {
    const recommender::ObjectRef& target = vpa->object().target;
    if (!target.empty()) targets[KeyOf(vpa->ns(), target.kind, target.name)].push_back(vpa.get());
  }

  const PodSurvey pods = read.ok() ? SurveyPods(kubectl, vpas, targets) : PodSurvey();

  std::vector<Check> checks;
  const auto run = [&](Check check, absl::FunctionRef<absl::Status(Check&)> find) {
    const absl::Status status = read.ok() ? find(check) : read;
    checks.push_back(std::move(check).Skip(status));
  };
  run({"targets", Count(std::ssize(vpas.all()), "VPA") + ", with no broken target."},
      [&](Check& check) { return FindBrokenTargets(vpas, resolved, pods, check); });
  run({"overlaps", "No two VPAs select the same pods."}, [&](Check& check) {
    const absl::Status listed = FindOverlaps(pods, check);
    return listed.ok() ? resolved : listed;
  });
  run({"hpas", "No VPA ignores an HPA that depends on its requests."},
      [&](Check& check) { return FindHpaConflicts(kubectl, targets, check); });
  run({"coverage", "Every Deployment, StatefulSet, DaemonSet and CronJob has a VPA."},
      [&](Check& check) { return FindUncovered(kubectl, targets, check); });
  return checks;
}

}  // namespace vpa::cli::doctor
