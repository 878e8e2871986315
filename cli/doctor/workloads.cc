#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/vpa_set.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "recommender/objects/pod_object.h"

namespace vpa::cli::doctor {
namespace {

using recommender::Vpa;
using recommender::VpaList;

// VPAs by their target's namespace, kind and name.
using ByTarget = std::map<std::tuple<std::string, std::string, std::string>, VpaList>;

std::string NameOf(const Vpa& vpa) { return absl::StrCat("VPA ", vpa.ns(), "/", vpa.name()); }

bool Acts(const Vpa* vpa) {
  return vpa->workload().settings().update_mode != engine::UpdateMode::kOff;
}

const VpaList* Targeting(const ByTarget& targets, std::string_view ns, std::string_view kind,
                         std::string_view name) {
  const auto found = targets.find({std::string(ns), std::string(kind), std::string(name)});
  return found == targets.end() ? nullptr : &found->second;
}

absl::Status FindBrokenTargets(const VpaSet& vpas, const absl::Status& resolved, Check& check) {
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
    } else if (vpa->object().status.containers.empty()) {
      const bool no_pods = vpa->object().status.conditions.IsTrue("NoPodsMatched");
      check.findings.push_back(
          {no_pods ? Severity::kInfo : Severity::kWarning, NameOf(*vpa),
           no_pods ? "It has no pods, and so no recommendation." : "It has no recommendation.",
           no_pods ? "Scale its target up, or delete the VPA."
                   : "Unless it is new or its containers are switched off, see that a recommender "
                     "serves its namespace and the name in spec.recommenders."});
    }
  }
  return resolved;
}

absl::Status FindOverlaps(Kubectl& kubectl, const VpaSet& vpas, const ByTarget& targets,
                          Check& check) {
  std::map<std::string, VpaList> groups;
  const auto note = [&](const VpaList& group) {
    if (group.size() < 2) return;
    const auto name = [](std::string* out, const Vpa* vpa) { out->append(vpa->name()); };
    groups.emplace(absl::StrCat("VPAs ", group[0]->ns(), "/", absl::StrJoin(group, ", ", name)),
                   group);
  };
  for (const auto& [target, group] : targets) note(group);
  absl::Status listed =
      kubectl.List("v1", "pods", kubectl.ns(), [&](kube::Value object) -> absl::Status {
        ASSIGN_OR_RETURN(const recommender::PodObject pod,
                         recommender::ReadPod(kube::PodView::Read(object), absl::Now()));
        if (!pod.finished) note(vpas.Matching(pod.ns, pod.pod_template.labels));
        return absl::OkStatus();
      });
  for (const auto& [names, group] : groups) {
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
  return listed;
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

void JudgeHpaMetric(std::string_view hpa, kube::Value metric, const Vpa& vpa, Check& check) {
  const std::string_view type = metric.Get("type").String();
  if (type != "Resource" && type != "ContainerResource") return;
  const kube::Value source = metric.Get(type == "Resource" ? "resource" : "containerResource");
  for (const model::Resource resource : model::kResources) {
    const std::string_view name = model::kResourceNames[resource];
    if (source.Get("name").String() != name ||
        !Controls(vpa, source.Get("container").String(), resource)) {
      continue;
    }
    // Utilization is usage over the request, so each autoscaler moves the other's input.
    const bool by_request = source.Get("target").Get("type").String() == "Utilization";
    const Severity severity = by_request ? Severity::kError : Severity::kWarning;
    check.findings.push_back(
        {Acts(&vpa) ? severity : Severity::kInfo, NameOf(vpa),
         absl::StrCat("It and HPA ", hpa, Acts(&vpa) ? " both steer on " : " would both steer on ",
                      name, Acts(&vpa) ? "." : " if its updateMode were not Off."),
         absl::StrCat("Leave ", name,
                      " out of the VPA's controlledResources, or scale on another metric.")});
  }
}

absl::Status FindHpaConflicts(Kubectl& kubectl, const ByTarget& targets, Check& check) {
  return kubectl.List(
      {kube::CollectionPath("autoscaling/v2", "horizontalpodautoscalers", kubectl.ns()),
       kube::Accept::kJson},
      [&](kube::Value hpa) {
        const kube::ObjectMeta meta = kube::ObjectMeta::Of(hpa);
        const kube::Value target = hpa.Get("spec").Get("scaleTargetRef");
        const VpaList* vpas =
            Targeting(targets, meta.ns, target.Get("kind").String(), target.Get("name").String());
        if (vpas == nullptr) return absl::OkStatus();
        hpa.Get("spec").Get("metrics").ForEachElement([&](kube::Value metric) {
          for (const Vpa* vpa : *vpas) JudgeHpaMetric(meta.name, metric, *vpa, check);
        });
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
    if (vpa->object().target.empty()) continue;
    targets[{vpa->ns(), vpa->object().target.kind, vpa->object().target.name}].push_back(vpa.get());
  }

  std::vector<Check> checks;
  const auto run = [&](Check check, absl::FunctionRef<absl::Status(Check&)> find) {
    const absl::Status status = read.ok() ? find(check) : read;
    checks.push_back(std::move(check).Skip(status));
  };
  run({"targets", Count(std::ssize(vpas.all()), "VPA") + ", with no broken target."},
      [&](Check& check) { return FindBrokenTargets(vpas, resolved, check); });
  run({"overlaps", "No two VPAs select the same pods."}, [&](Check& check) {
    const absl::Status listed = FindOverlaps(kubectl, vpas, targets, check);
    return listed.ok() ? resolved : listed;
  });
  run({"hpas", "No VPA and HPA steer on the same resource."},
      [&](Check& check) { return FindHpaConflicts(kubectl, targets, check); });
  run({"coverage", "Every Deployment, StatefulSet, DaemonSet and CronJob has a VPA."},
      [&](Check& check) { return FindUncovered(kubectl, targets, check); });
  return checks;
}

}  // namespace vpa::cli::doctor
