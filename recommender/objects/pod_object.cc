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

void AddContainer(const kube::PodView::Container& container, absl::Time now, PodObject& pod) {
  Value state;
  Value last_state;
  Value resources;
  int64_t restarts = 0;
  container.status.ForEachField([&](const Field& field) {
    if (field.Is(2, "state")) state = field;
    if (field.Is(3, "lastState")) last_state = field;
    if (field.Is(5, "restartCount")) restarts = std::max<int64_t>(field.Int(), 0);
    if (field.Is(11, "resources")) resources = field;
  });
  const std::string& name = pod.pod_template.containers.names.emplace_back(container.name);
  const Memory memory = ReadMemory(resources.present() ? resources : container.resources());
  pod.requests.push_back(memory.request);
  const int64_t last_run = state.Get(1, "waiting").present() ? restarts : restarts - 1;
  if (const auto kill = ReadKill(last_state, last_run, memory, now)) {
    pod.kills.push_back({name, *kill, /*in_last_state=*/true});
  }
  if (const auto kill = ReadKill(state, restarts, memory, now)) pod.kills.push_back({name, *kill});
}

// ReplicaSets and Jobs are named after their owner, plus a hash or a time.
uint64_t ControllerHash(const kube::ObjectMeta& meta) {
  const std::optional<kube::OwnerReference> owner = meta.Controller();
  if (!owner) return 0;
  const bool has_revisions = owner->kind == "ReplicaSet" || owner->kind == "Job";
  return model::StableHash(
      has_revisions ? owner->name.substr(0, owner->name.rfind('-')) : owner->name,
      model::StableHash(owner->kind));
}

}  // namespace

absl::StatusOr<PodObject> ReadPod(const kube::PodView& view, absl::Time now) {
  using Role = kube::PodView::Container::Role;
  PodObject pod = {.ns = view.meta.ns,
                   .name = view.meta.name,
                   .pod_template = {.labels = kube::Labels::Read(view.meta.value, 11, "labels")},
                   .pending = view.pending(),
                   .finished = view.finished(),
                   .controller = ControllerHash(view.meta)};
  auto& [names, sidecars] = pod.pod_template.containers;
  for (const kube::PodView::Container& container : view.containers) {
    if (container.role == Role::kInit || std::ranges::count(names, container.name) > 0) continue;
    AddContainer(container, now, pod);
    sidecars += container.role == Role::kSidecar ? 1 : 0;
  }
  RETURN_IF_ERROR(view.meta.value.status());
  if (pod.name.empty()) return absl::InvalidArgumentError("the pod has no name");
  return pod;
}

model::Usage ReadRequests(const kube::PodView::Container& container) {
  return ReadResources(container.resources()).requests;
}

}  // namespace vpa::recommender
