#include "cli/cluster_survey.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/resources.h"
#include "cli/start_ups.h"
#include "hpa/object.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "plan/objects.h"

namespace vpa::cli {
namespace {

using kube::Accept;
using kube::ObjectMeta;
using plan::Gap;
using plan::Subject;
using enum Gap::Kind;
using Key = std::tuple<std::string, std::string, std::string>;  // namespace, name, kind

Key KeyOf(std::string_view ns, std::string_view name, std::string_view kind) {
  return {std::string(ns), std::string(name), std::string(kind)};
}

class Surveyor {
 public:
  Surveyor(Kubectl& kubectl, absl::Time now) : kubectl_(kubectl), now_(now) {}

  absl::StatusOr<plan::Cluster> Run(VpaSet& vpas) && {
    // Their default requests count in a verified saving too.
    cluster_.saw_limit_ranges =
        List("v1", "limitranges", Accept::kJson, {kPlanAndVerify, "LimitRanges are left out"},
             [this](kube::Value object) {
               plan::AddLimitRange(
                   object, cluster_.namespaces[std::string(ObjectMeta::Of(object).ns)].limit_range);
             });
    RETURN_IF_ERROR(ReadWorkloads());
    FollowReferences();
    DropRetiredRevisions();
    ReadPods();
    ReadScalers(vpas);
    cluster_.saw_quotas =
        List("v1", "resourcequotas", Accept::kProtobuf, {kPlanOnly, "Quotas are left out"},
             [this](kube::Value object) {
               cluster_.namespaces[std::string(ObjectMeta::Of(object).ns)].quotas.push_back(
                   recommender::Quota::Read(object));
             });
    ReadClusterScope();
    for (auto& [key, subject] : subjects_) cluster_.subjects.push_back(std::move(subject));
    return std::move(cluster_);
  }

 private:
  // Returns whether it worked. Otherwise notes `lack`, if that has a sentence.
  bool List(std::string_view api_version, std::string_view resource, Accept accept, const Gap& lack,
            absl::FunctionRef<void(kube::Value)> read) {
    const bool namespaced = resource != "nodes" && resource != "namespaces";
    last_ = kubectl_.List(
        {kube::CollectionPath(api_version, resource, namespaced ? kubectl_.ns() : ""), accept},
        [&](kube::Value object) {
          read(object);
          return absl::OkStatus();
        });
    if (!last_.ok() && !absl::IsNotFound(last_) && !lack.sentence.empty())
      cluster_.gaps.push_back({lack.kind, absl::StrCat(lack.sentence, ": ", last_.message())});
    return last_.ok();
  }

  bool Serves(std::string_view api_version) {
    return kubectl_.Send({.path = absl::StrCat("/apis/", api_version)}).ok();
  }

  absl::Status ReadWorkloads() {
    absl::Status first_error;
    bool any = false;
    for (const plan::WorkloadKind& kind : plan::kWorkloadKinds) {
      // The server refuses a kind before it looks whether it has it.
      if (kind.kind == plan::kRollout.kind && !Serves(kind.api_version)) continue;
      any |= List(
          kind.api_version, kind.resource, Accept::kJson,
          {kPlanAndVerify, absl::StrCat(kind.kind, "s are left out")}, [&](kube::Value object) {
            Subject subject = plan::ReadSubject(
                kind, object,
                cluster_.namespaces[std::string(ObjectMeta::Of(object).ns)].limit_range);
            if (object.status().ok())
              subjects_.emplace(KeyOf(subject.ns, subject.name, subject.kind), std::move(subject));
          });
      first_error.Update(last_);
      if (!last_.ok() && !absl::IsPermissionDenied(last_) && !absl::IsNotFound(last_)) return last_;
    }
    return any ? absl::OkStatus() : first_error;
  }

  // Such a Rollout takes its template from a Deployment, which itself runs nothing.
  void FollowReferences() {
    for (auto& [key, subject] : subjects_) {
      if (subject.object.kind == subject.kind) continue;
      const auto found =
          subjects_.find(KeyOf(subject.ns, subject.object.name, subject.object.kind));
      if (found == subjects_.end() || found->second.containers.empty()) continue;
      Subject whole = found->second;
      whole.labels = plan::Merge(whole.labels, subject.labels);
      std::tie(whole.kind, whole.name, whole.replicas, whole.surge, whole.must_surge) =
          std::tie(subject.kind, subject.name, subject.replicas, subject.surge, subject.must_surge);
      subject = std::move(whole);
      found->second.containers.clear();
    }
    std::erase_if(subjects_, [](const auto& entry) { return entry.second.containers.empty(); });
  }

  // Knative keeps a Deployment at zero for each revision that it has replaced.
  void DropRetiredRevisions() {
    const auto revision_of = [](const Subject& subject) {
      int64_t generation = 0;
      const auto text =
          subject.labels.Find("serving.knative.dev/configurationGeneration").value_or("");
      if (!absl::SimpleAtoi(text, &generation)) generation = 0;
      return std::pair(
          kube::FullName(subject.ns,
                         subject.labels.Find("serving.knative.dev/configuration").value_or("")),
          generation);
    };
    absl::flat_hash_map<std::string, int64_t> latest;
    for (const auto& [key, subject] : subjects_) {
      const auto [name, generation] = revision_of(subject);
      latest[name] = std::max(latest[name], generation);
    }
    const size_t retired = std::erase_if(subjects_, [&](const auto& entry) {
      const auto [name, generation] = revision_of(entry.second);
      return generation > 0 && generation < latest[name] && entry.second.replicas == 0;
    });
    if (retired == 0) return;
    const std::string count = Count(static_cast<int64_t>(retired), "retired Knative revision");
    cluster_.gaps.push_back({kPlanOnly, absl::StrCat("Left out ", count, ".")});
  }

  void ReadPods() {
    absl::flat_hash_map<Key, Key> parents;
    for (const auto& [api_version, kind, resource] :
         {plan::WorkloadKind{"apps/v1", "ReplicaSet", "replicasets"},
          {"batch/v1", "Job", "jobs"}}) {
      List(api_version, resource, Accept::kMetadata,
           {kPlanAndVerify, "Some pods are not matched to their workloads"},
           [&](kube::Value object) {
             const ObjectMeta meta = ObjectMeta::Of(object);
             if (const auto owner = meta.Controller())
               parents[KeyOf(meta.ns, meta.name, kind)] = KeyOf(meta.ns, owner->name, owner->kind);
           });
    }
    std::map<std::string, int64_t> strays;  // by the kind of their owner
    std::map<Subject*, StartUps> start_ups;
    List("v1", "pods", Accept::kProtobuf,
         {kPlanAndVerify, "Injected sidecars and pods' own OOM kills are left out"},
         [&](kube::Value object) {
           const kube::PodView pod = kube::PodView::Read(object);
           const auto owner = pod.meta.Controller().value_or(kube::OwnerReference());
           Key key = KeyOf(pod.meta.ns, owner.name, owner.kind);
           if (const auto parent = parents.find(key); parent != parents.end()) key = parent->second;
           const auto found = subjects_.find(key);
           if (found == subjects_.end()) {
             if (!pod.finished()) ++strays[std::get<2>(key)];
             return;
           }
           plan::AddPod(pod, now_, found->second);
           start_ups[&found->second].Add(pod);
         });
    for (const auto& [subject, own] : start_ups) {
      subject->start_up = own.Usual();
      // Its controller may not have counted them yet.
      if (subject->kind == "DaemonSet")
        subject->replicas = std::max(subject->replicas, subject->pods);
    }
    for (const auto& [kind, count] : strays) {
      cluster_.gaps.push_back(
          {kPlanOnly,
           absl::StrCat("Not covered: ", Count(count, "pod"),
                        kind.empty() ? " with no controller" : " owned by a " + kind, ".")});
    }
  }

  void ReadScalers(VpaSet& vpas) {
    hpa::ByTarget hpas;
    cluster_.saw_hpas = List(hpa::kApiVersion, hpa::kResource, Accept::kProtobuf,
                             {kPlanAndVerify, "HPAs are left out"}, [&](kube::Value object) {
                               hpas.Add(ObjectMeta::Of(object).ns, hpa::Object::Read(object));
                             });
    for (auto& [key, subject] : subjects_) {
      const hpa::Object* own = hpas.Find(subject.ns, subject.kind, subject.name);
      if (own != nullptr && own->hpa->DependsOnRequests()) subject.hpa = own->hpa;
    }
    if (!Serves(recommender::kVpaApiVersion)) return;
    if (const absl::Status status = vpas.Read(); !status.ok())
      cluster_.gaps.push_back(
          {kPlanAndVerify, absl::StrCat("VPAs are left out: ", status.message())});
    for (const auto& [name, vpa] : vpas.all()) {
      const auto found =
          subjects_.find(KeyOf(vpa->ns(), vpa->object().target.name, vpa->object().target.kind));
      if (found == subjects_.end()) continue;
      // One that acts comes before one that does not.
      if (!found->second.vpa.empty() &&
          vpa->workload().settings().update_mode == engine::UpdateMode::kOff)
        continue;
      found->second.vpa = vpa->name();
      found->second.settings = vpa->workload().settings();
    }
  }

  // Someone who has one namespace may list neither, which needs no note.
  void ReadClusterScope() {
    const bool whole = kubectl_.ns().empty();
    List("v1", "nodes", Accept::kProtobuf,
         {kPlanOnly, whole ? "Raises are not checked against the nodes' sizes" : ""},
         [this](kube::Value node) {
           const auto room = capacity::Resources::Read(node.Get(3, "status"), 2, "allocatable");
           model::Usage& largest = cluster_.largest_node;
           largest = {std::max(largest[model::kCpu], room.cpu),
                      std::max(largest[model::kMemory], room.memory)};
         });
    List("v1", "namespaces", Accept::kMetadata,
         {kPlanOnly, whole ? "Namespaces' labels are left out" : ""}, [this](kube::Value object) {
           const ObjectMeta meta = ObjectMeta::Of(object);
           const kube::Labels labels = kube::Labels::Read(meta.value, 11, "labels");
           for (auto own = subjects_.lower_bound(KeyOf(meta.name, "", ""));
                own != subjects_.end() && own->second.ns == meta.name; ++own) {
             own->second.labels = plan::Merge(labels, own->second.labels);
           }
         });
  }

  Kubectl& kubectl_;
  const absl::Time now_;
  plan::Cluster cluster_;
  std::map<Key, Subject> subjects_;
  absl::Status last_;  // of the last list
};

}  // namespace

absl::StatusOr<plan::Cluster> SurveyCluster(Kubectl& kubectl, VpaSet& vpas, absl::Time now) {
  return Surveyor(kubectl, now).Run(vpas);
}

}  // namespace vpa::cli
