#include "recommender/objects/pod_object.h"

#include <algorithm>
#include <optional>

#include "base/status.h"
#include "kube/labels.h"
#include "kube/object_meta.h"
#include "recommender/objects/resource_list.h"

namespace vpa::recommender {
namespace {

using kube::Field;
using kube::Value;

struct Memory {
  model::Amount request = 0;
  model::Amount limit = 0;
};

struct Resources {
  model::Usage requests = {};
  model::Usage limits = {};
};

Resources ReadResources(Value value) {
  Resources resources;
  value.ForEachField([&](const Field& field) {
    if (field.Is(1, "limits")) ReadResourceList(field, resources.limits);
    if (field.Is(2, "requests")) ReadResourceList(field, resources.requests);
  });
  for (model::Usage* amounts : {&resources.requests, &resources.limits}) {
    for (model::Amount& amount : *amounts)
      amount = std::clamp<model::Amount>(amount, 0, model::kMaxAmount);
  }
  return resources;
}

Memory ReadMemory(Value value) {
  const auto [requests, limits] = ReadResources(value);
  return {requests[model::kMemory], limits[model::kMemory]};
}

// The kill that a ContainerState shows, if any. `run` counts the container's runs from 0.
std::optional<model::OomKill> ReadKill(Value state, int64_t run, const Memory& memory,
                                       absl::Time now) {
  const Value terminated = state.Get(3, "terminated");
  if (terminated.Get(3, "reason").String() != "OOMKilled") return std::nullopt;
  std::optional<absl::Time> time = terminated.Get(6, "finishedAt").Time();
  // Container runtimes write 1970 for a time that they do not know.
  if (time <= absl::UnixEpoch()) time.reset();
  return model::OomKill{.time = time.value_or(now),
                        .id = time ? model::KillId(*time) : model::UndatedKillId(run),
                        .memory_bytes = memory.request,
                        .limit_bytes = memory.limit};
}

void ReadContainerStatus(Value status, std::span<Memory> memories, absl::Time now, PodObject& pod) {
  Value name;
  Value state;
  Value last_state;
  Value resources;
  int64_t restarts = 0;
  status.ForEachField([&](const Field& field) {
    if (field.Is(1, "name")) name = field;
    if (field.Is(2, "state")) state = field;
    if (field.Is(3, "lastState")) last_state = field;
    if (field.Is(5, "restartCount")) restarts = std::max<int64_t>(field.Int(), 0);
    if (field.Is(11, "resources")) resources = field;
  });
  const std::vector<std::string>& containers = pod.pod_template.containers;
  const auto container = std::ranges::find(containers, name.String());
  if (container == containers.end()) return;
  Memory& memory = memories[container - containers.begin()];
  if (resources.present()) memory = ReadMemory(resources);

  const int64_t last_run = state.Get(1, "waiting").present() ? restarts : restarts - 1;
  if (const auto kill = ReadKill(last_state, last_run, memory, now)) {
    pod.kills.push_back({*container, *kill, /*in_last_state=*/true});
  }
  if (const auto kill = ReadKill(state, restarts, memory, now)) {
    pod.kills.push_back({*container, *kill});
  }
}

// ReplicaSets and Jobs are named after their owner, plus a hash or a time.
uint64_t FamilyOf(const kube::ObjectMeta& meta) {
  const std::optional<kube::OwnerReference> owner = meta.Controller();
  if (!owner) return 0;
  const bool has_revisions = owner->kind == "ReplicaSet" || owner->kind == "Job";
  return model::StableHash(
      has_revisions ? owner->name.substr(0, owner->name.rfind('-')) : owner->name,
      model::StableHash(owner->kind));
}

}  // namespace

absl::StatusOr<PodObject> ReadPod(Value object, absl::Time now) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  PodObject pod = {.ns = meta.ns,
                   .name = meta.name,
                   .pod_template = {.labels = kube::Labels::Read(meta.value, 11, "labels")},
                   .family = FamilyOf(meta)};
  absl::InlinedVector<Memory, 4> memories;
  const auto add = [&](Value container) {
    const std::string_view name = container.Get(1, "name").String();
    if (std::ranges::count(pod.pod_template.containers, name) > 0) return false;
    pod.pod_template.containers.emplace_back(name);
    memories.push_back(ReadMemory(container.Get(8, "resources")));
    return true;
  };
  absl::InlinedVector<Value, 2> sidecars;
  object.Get(2, "spec").ForEachField([&](const Field& field) {
    if (field.Is(2, "containers")) add(field);
    if (field.Is(20, "initContainers") && field.Get(24, "restartPolicy").String() == "Always") {
      sidecars.push_back(field);
    }
  });
  for (const Value sidecar : sidecars) pod.pod_template.sidecars += add(sidecar) ? 1 : 0;
  object.Get(3, "status").ForEachField([&](const Field& field) {
    if (field.Is(8, "containerStatuses") ||
        (!sidecars.empty() && field.Is(10, "initContainerStatuses"))) {
      ReadContainerStatus(field, memories, now, pod);
    }
    if (!field.Is(1, "phase")) return;
    pod.pending = field.String() == "Pending";
    pod.finished = field.String() == "Succeeded" || field.String() == "Failed";
  });
  for (const Memory& memory : memories) pod.requests.push_back(memory.request);
  RETURN_IF_ERROR(object.status());
  if (pod.name.empty()) return absl::InvalidArgumentError("the pod has no name");
  return pod;
}

model::Usage ReadRequests(Value pod, std::string_view container) {
  Value resources;
  pod.Get(2, "spec").ForEachField([&](const Field& field) {
    if (!field.Is(2, "containers") && !field.Is(20, "initContainers")) return;
    if (field.Get(1, "name").String() == container) resources = field.Get(8, "resources");
  });
  return ReadResources(resources).requests;
}

}  // namespace vpa::recommender
