#include "recommender/inputs/pod_stores.h"

#include <algorithm>

#include "base/status.h"
#include "kube/object_meta.h"
#include "recommender/objects/eviction.h"

namespace vpa::recommender {

void PodStore::EndList() {
  for (const auto& ns : cluster_.namespaces()) {
    for (const auto& pod : ns->pods()) {
      if (pod->list_epoch != epoch_) ns->MarkGone(*pod);
    }
  }
}

absl::Status PodStore::Apply(kube::Value object, bool deleted) {
  const kube::PodView view = kube::PodView::Read(object);
  const kube::ObjectMeta& meta = view.meta;
  if (options_.Ignores(meta.ns)) return absl::OkStatus();
  absl::StatusOr<PodObject> read = ReadPod(view, clock_.WallTime());
  const bool pending = read.ok() && read->pending;
  if (read.ok() && !pending) Update(std::move(*read));
  // A pod that cannot be read stays as it was.
  if (TrackedPod* pod = cluster_.FindPod(meta.ns, meta.name)) {
    pod->list_epoch = epoch_;
    if (deleted || pending) cluster_.Find(meta.ns)->MarkGone(*pod);
  }
  return read.status();
}

void PodStore::Update(PodObject pod) {
  Namespace& ns = cluster_.FindOrAdd(pod.ns);
  if (!pod.kills.empty()) {
    // A container that has restarted died under the request that we knew before.
    const TrackedPod* before = ns.FindPod(pod.name);
    for (ReportedKill& report : pod.kills) {
      if (!report.in_last_state || before == nullptr || before->gone()) continue;
      const std::vector<std::string>& names = before->group->pod_template.containers.names;
      const auto name = std::ranges::find(names, report.container);
      if (name == names.end()) continue;
      model::OomKill& kill = report.kill;
      const model::Amount request = before->requests[name - names.begin()];
      // A resize keeps the limit in proportion, as a rule. Too low a guess is the safer error.
      if (request < kill.memory_bytes) {
        kill.limit_bytes =
            model::ToAmount(static_cast<double>(kill.limit_bytes) * static_cast<double>(request) /
                            static_cast<double>(kill.memory_bytes));
      }
      kill.memory_bytes = request;
    }
    sink_(pod.ns, pod.name, std::move(pod.kills));
  }
  ns.UpdatePod(std::move(pod), clock_.WallTime());
}

absl::Status EvictionStore::Upsert(kube::Value object) {
  ASSIGN_OR_RETURN(Eviction eviction, ReadEviction(object));
  if (!eviction.kills.empty() && !options_.Ignores(eviction.ns)) {
    sink_(eviction.ns, eviction.pod, std::move(eviction.kills));
  }
  return absl::OkStatus();
}

}  // namespace vpa::recommender
