#include "recommender/objects/pod_object.h"

#include <algorithm>
#include <optional>

#include "base/status.h"
#include "kube/labels.h"
#include "kube/object_meta.h"
#include "model/snapshot.h"

namespace vpa::recommender {
namespace {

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
                   .created = static_cast<uint32_t>(std::clamp<int64_t>(
                       absl::ToUnixSeconds(view.meta.Created().value_or(absl::InfiniteFuture())), 0,
                       UINT32_MAX)),
                   .pending = view.pending(),
                   .finished = view.finished(),
                   .controller = ControllerHash(view.meta)};
  auto& [names, sidecars] = pod.pod_template.containers;
  for (const kube::PodView::Container& container : view.containers) {
    if (container.role == Role::kInit || std::ranges::count(names, container.name) > 0) continue;
    names.emplace_back(container.name);
    pod.size.containers.push_back({model::PodSize::KeyOf(container.name), ReadSize(container)});
    ReadKills(view, container, now, pod.kills);
    sidecars += container.role == Role::kSidecar ? 1 : 0;
  }
  view.spec.ForEachField([&](const kube::Field& field) {
    if (field.Is(40, "resources"))
      pod.size.memory_limit = Resources::Read(field).limits[model::kMemory];
    if (field.Is(5, "activeDeadlineSeconds")) pod.size.has_deadline = true;
    if (field.Is(24, "priorityClassName") && !field.String().empty()) {
      pod.size.priority_class = model::PodSize::KeyOf(field.String());
    }
  });
  RETURN_IF_ERROR(view.meta.value.status());
  if (pod.name.empty()) return absl::InvalidArgumentError("the pod has no name");
  return pod;
}

}  // namespace vpa::recommender
