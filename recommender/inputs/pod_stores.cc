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
  if (read.ok() && !pending) {
    cluster_.FindOrAdd(meta.ns).UpdatePod(*read, clock_.WallTime());
    if (!read->kills.empty()) sink_(meta.ns, meta.name, std::move(read->kills));
  }
  // A pod that cannot be read stays as it was.
  if (TrackedPod* pod = cluster_.FindPod(meta.ns, meta.name)) {
    pod->list_epoch = epoch_;
    if (deleted || pending) cluster_.Find(meta.ns)->MarkGone(*pod);
  }
  return read.status();
}

absl::Status EvictionStore::Upsert(kube::Value object) {
  ASSIGN_OR_RETURN(Eviction eviction, ReadEviction(object));
  if (!eviction.kills.empty() && !options_.Ignores(eviction.ns)) {
    sink_(eviction.ns, eviction.pod, std::move(eviction.kills));
  }
  return absl::OkStatus();
}

}  // namespace vpa::recommender
