#include "capacity/machineset.h"

#include <algorithm>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/json_writer.h"
#include "kube/labels.h"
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

// Writes `value` with the string at `path` set to `text`.
void WriteWith(kube::Value value, std::span<const std::string_view> path, std::string_view text,
               JsonWriter& json) {
  if (path.empty()) {
    json.String(text);
    return;
  }
  json.BeginObject();
  value.ForEachEntry([&](std::string_view key, kube::Value child) {
    if (key != path[0]) json.Key(key).Raw(child.Json());
  });
  WriteWith(value.Get(path[0]), path.subspan(1), text, json.Key(path[0]));
  json.EndObject();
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
  JsonWriter json;
  json.BeginObject().Key("metadata").BeginObject();
  json.Key("resourceVersion").String(set.resource_version).Key("annotations").BeginObject();
  for (const auto& [key, value] : changes) json.Key(key).String(value);
  return json.EndObject().EndObject().EndObject().Take();
}

std::string FixedSizePatch(int64_t replicas) {
  JsonWriter json;
  json.BeginObject().Key("metadata").BeginObject().Key("annotations").BeginObject();
  for (const std::string_view group : kGroups) {
    json.Key(BoundKey(group, "min")).Null().Key(BoundKey(group, "max")).Null();
  }
  json.Key(kOwnerAnnotation).Null().EndObject().EndObject();
  return json.Key("spec")
      .BeginObject()
      .Key("replicas")
      .Int(replicas)
      .EndObject()
      .EndObject()
      .Take();
}

std::string CopyMachineSet(kube::Value original, std::string_view name, int64_t replicas) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(original);
  JsonWriter json;
  json.BeginObject().Key("apiVersion").String(kMachineApi).Key("kind").String("MachineSet");
  json.Key("metadata").BeginObject().Key("name").String(name).Key("namespace").String(meta.ns);
  json.Key("labels").BeginObject();
  meta.ForEachLabel([&](std::string_view key, std::string_view value) {
    // Hive deletes a MachineSet with its labels that none of its own pools accounts for.
    if (key.starts_with("hive.openshift.io/")) return;
    json.Key(key).String(key == kMachineSetLabel ? name : value);
  });
  json.EndObject().Key("annotations").BeginObject();
  meta.ForEachAnnotation([&](std::string_view key, std::string_view value) {
    if (DescribesMachines(key)) json.Key(key).String(value);
  });
  json.EndObject().EndObject().Key("spec").BeginObject().Key("replicas").Int(replicas);
  const kube::Value spec = original.Get("spec");
  spec.ForEachEntry([&](std::string_view key, kube::Value value) {
    if (key != "replicas" && key != "selector" && key != "template")
      json.Key(key).Raw(value.Json());
  });
  constexpr std::string_view kInSelector[] = {"matchLabels", kMachineSetLabel};
  constexpr std::string_view kInTemplate[] = {"metadata", "labels", kMachineSetLabel};
  WriteWith(spec.Get("selector"), kInSelector, name, json.Key("selector"));
  WriteWith(spec.Get("template"), kInTemplate, name, json.Key("template"));
  return json.EndObject().EndObject().Take();
}

std::string MachineAutoscalerJson(const MachineAutoscaler& autoscaler) {
  JsonWriter json;
  json.BeginObject().Key("apiVersion").String(kMachineAutoscalerApi);
  json.Key("kind").String("MachineAutoscaler").Key("metadata").BeginObject();
  json.Key("name").String(autoscaler.name).Key("namespace").String(autoscaler.ns).EndObject();
  json.Key("spec").BeginObject().Key("minReplicas").Int(autoscaler.bounds.min);
  json.Key("maxReplicas").Int(autoscaler.bounds.max).Key("scaleTargetRef").BeginObject();
  json.Key("apiVersion").String(kMachineApi).Key("kind").String("MachineSet");
  return json.Key("name").String(autoscaler.target).EndObject().EndObject().EndObject().Take();
}

}  // namespace vpa::capacity
