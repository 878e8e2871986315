#include "capacity/machineset.h"

#include <algorithm>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/json.h"
#include "kube/object_meta.h"
#include "kube/path.h"

namespace vpa::capacity {
namespace {

constexpr std::string_view kGroups[] = {"machine.openshift.io", "cluster.x-k8s.io"};
constexpr std::string_view kOwnerAnnotation = "autoscaling.openshift.io/machineautoscaler";

std::string BoundKey(std::string_view group, std::string_view bound) {
  return absl::StrCat(group, "/cluster-api-autoscaler-node-group-", bound, "-size");
}

// Whether an annotation describes the machines, rather than this one pool.
bool DescribesMachines(std::string_view key) {
  return key.starts_with("capacity.cluster-autoscaler.kubernetes.io/") ||
         (key.starts_with("machine.openshift.io/") && key != BoundKey(kGroups[0], "min") &&
          key != BoundKey(kGroups[0], "max"));
}

// A copy of `value` with the string at `path` set to `text`.
Json CopyWith(kube::Value value, std::span<const std::string_view> path, std::string_view text) {
  if (path.empty()) return text;
  Json json;
  value.ForEachEntry([&](std::string_view key, kube::Value child) {
    if (key != path[0]) json[key] = Json::parse(child.Json());
  });
  json[path[0]] = CopyWith(value.Get(path[0]), path.subspan(1), text);
  return json;
}

}  // namespace

MachineSet MachineSet::Read(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  const kube::Value spec = object.Get("spec");
  const kube::Value machine = spec.Get("template").Get("spec");
  MachineSet set = {.ns = std::string(meta.ns),
                    .name = std::string(meta.name),
                    .resource_version = std::string(meta.ResourceVersion()),
                    .ready = object.Get("status").Get("readyReplicas").Int(),
                    .node_labels = kube::Labels::Read(machine.Get("metadata"), 0, "labels")};
  if (const auto owner = meta.Controller(); owner && owner->kind == "MachineDeployment") {
    set.deployment = owner->name;
  }
  meta.ForEachAnnotation(
      [&](std::string_view key, std::string_view value) { set.annotations.emplace(key, value); });
  if (spec.Get("replicas").present()) set.replicas = spec.Get("replicas").Int();
  machine.Get("taints").ForEachElement(
      [&](kube::Value taint) { set.node_taints.push_back(Taint::Read(taint)); });
  return set;
}

std::optional<Bounds> MachineSet::AnnotatedBounds() const {
  for (const std::string_view group : kGroups) {
    const auto read = [&](std::string_view bound, int64_t& value) {
      const auto found = annotations.find(BoundKey(group, bound));
      return found == annotations.end() || absl::SimpleAtoi(found->second, &value);
    };
    if (Bounds bounds; read("min", bounds.min) && read("max", bounds.max) && bounds.min >= 0 &&
                       bounds.max >= std::max<int64_t>(bounds.min, 1) && bounds.max <= INT32_MAX) {
      return bounds;
    }
  }
  return std::nullopt;
}

MachineAutoscaler MachineAutoscaler::Read(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  const kube::Value spec = object.Get("spec");
  const kube::Value target = spec.Get("scaleTargetRef");
  const bool acts =
      target.Get("kind").String() == "MachineSet" && !meta.value.Get("deletionTimestamp").present();
  return {.ns = std::string(meta.ns),
          .name = std::string(meta.name),
          .target = std::string(acts ? target.Get("name").String() : ""),
          .bounds = {spec.Get("minReplicas").Int(), spec.Get("maxReplicas").Int()}};
}

std::string PathOf(const MachineSet& set) {
  return kube::ObjectPath(kMachineApi, "machinesets", set.ns, set.name);
}

std::string AnnotationPatch(const MachineSet& set, const Annotations& changes) {
  return ToText(
      {{"metadata", {{"resourceVersion", set.resource_version}, {"annotations", changes}}}});
}

std::string FixedSizePatch(int64_t replicas) {
  Json removed;
  for (const std::string_view group : kGroups) {
    for (const std::string_view bound : {"min", "max"}) removed[BoundKey(group, bound)] = nullptr;
  }
  removed[kOwnerAnnotation] = nullptr;
  return ToText({{"metadata", {{"annotations", removed}}}, {"spec", {{"replicas", replicas}}}});
}

std::string CopyMachineSet(kube::Value original, std::string_view name, int64_t replicas) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(original);
  Json metadata = {{"name", name}, {"namespace", meta.ns}};
  metadata["labels"] = Json::object();
  meta.ForEachLabel([&](std::string_view key, std::string_view value) {
    // Hive deletes a MachineSet with its labels that none of its own pools accounts for.
    if (key.starts_with("hive.openshift.io/")) return;
    metadata["labels"][key] = key == kMachineSetLabel ? name : value;
  });
  metadata["annotations"] = Json::object();
  meta.ForEachAnnotation([&](std::string_view key, std::string_view value) {
    if (DescribesMachines(key)) metadata["annotations"][key] = value;
  });
  const kube::Value old = original.Get("spec");
  Json spec = {{"replicas", replicas}};
  old.ForEachEntry([&](std::string_view key, kube::Value value) {
    if (key != "replicas" && key != "selector" && key != "template")
      spec[key] = Json::parse(value.Json());
  });
  constexpr std::string_view kInSelector[] = {"matchLabels", kMachineSetLabel};
  constexpr std::string_view kInTemplate[] = {"metadata", "labels", kMachineSetLabel};
  spec["selector"] = CopyWith(old.Get("selector"), kInSelector, name);
  spec["template"] = CopyWith(old.Get("template"), kInTemplate, name);
  return ToText({{"apiVersion", kMachineApi},
                 {"kind", "MachineSet"},
                 {"metadata", metadata},
                 {"spec", spec}});
}

std::string MachineAutoscalerJson(const MachineAutoscaler& autoscaler) {
  const auto& [ns, name, target, bounds] = autoscaler;
  Json spec = {{"minReplicas", bounds.min}, {"maxReplicas", bounds.max}};
  spec["scaleTargetRef"] = {{"apiVersion", kMachineApi}, {"kind", "MachineSet"}, {"name", target}};
  return ToText({{"apiVersion", kMachineAutoscalerApi},
                 {"kind", "MachineAutoscaler"},
                 {"metadata", {{"name", name}, {"namespace", ns}}},
                 {"spec", spec}});
}

}  // namespace vpa::capacity
