#include "recommender/storage/checkpoint_store.h"

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "checkpoint/format.h"
#include "kube/object_meta.h"
#include "policy/recommend.h"
#include "recommender/storage/checkpoint_object.h"

namespace vpa::recommender {

CheckpointRecord& CheckpointStore::Reserve(const Vpa& vpa, std::string_view container,
                                           std::string_view name) {
  CheckpointRecord& record = index_.Add(vpa.ns, vpa.name, container, name);
  record.list_epoch = epoch_;
  record.absorbed = true;
  return record;
}

void CheckpointStore::EndList() {
  index_.Sweep([&](std::string_view ns, std::string_view vpa, const CheckpointRecord& record) {
    if (record.list_epoch == epoch_ || record.busy) return false;
    NoteLost(ns, vpa, record.container);
    return true;
  });
}

absl::Status CheckpointStore::Upsert(kube::Value object) {
  const CheckpointObject stored = CheckpointObject::Read(object);
  const auto& [value, meta, vpa_name, container, state] = stored;
  if (options_.Ignores(meta.ns)) return absl::OkStatus();
  const int64_t generation = meta.Generation();
  RETURN_IF_ERROR(object.status());
  if (vpa_name.empty() || container.empty()) {
    return absl::InvalidArgumentError("its spec lacks vpaObjectName or containerName");
  }

  CheckpointRecord* record = index_.Find(meta.ns, vpa_name, meta.name);
  if (record != nullptr && record->container != container) {
    index_.Erase(meta.ns, vpa_name, meta.name);
    record = nullptr;
  }
  if (record == nullptr) record = &index_.Add(meta.ns, vpa_name, container, meta.name);
  record->list_epoch = epoch_;
  record->has_annotations = meta.value.Get("annotations").present();
  // The echo of our own write.
  if (record->absorbed && record->generation == generation) return absl::OkStatus();
  record->generation = generation;

  Vpa* const vpa = cluster_.FindVpa(meta.ns, vpa_name);
  absl::StatusOr<checkpoint::Decoded> decoded = stored.Decode(vpa, absl::Now());
  const absl::Status& status = decoded.status();
  record->readable = status.ok();
  if (!status.ok()) {
    ever_unreadable_ = true;
    NoteLost(meta.ns, vpa_name, container);
    return {status.code(), absl::StrCat(status.message(),
                                        "; it is left as it is, and new history is stored "
                                        "beside it. Delete it once nothing needs it")};
  }
  if (vpa == nullptr || std::exchange(record->absorbed, true)) return absl::OkStatus();
  if (!decoded->state_problem.ok()) {
    LOG(WARNING) << "Checkpoint " << meta.ns << "/" << meta.name
                 << " is loaded without its damaged " << checkpoint::kStateAnnotation << ": "
                 << decoded->state_problem.message();
  }
  Absorb(*vpa, container, std::move(decoded->snapshot));
  return absl::OkStatus();
}

absl::Status CheckpointStore::Remove(kube::Value object) {
  const CheckpointObject gone = CheckpointObject::Read(object);
  NoteLost(gone.meta.ns, gone.vpa, gone.container);
  index_.Erase(gone.meta.ns, gone.vpa, gone.meta.name);
  return object.status();
}

void CheckpointStore::Absorb(Vpa& vpa, std::string_view container, model::Snapshot snapshot) {
  model::History& history = vpa.workload.FindOrAdd(container);
  const bool only_stored = history.empty();
  history.Absorb(std::move(snapshot), model::Source::kSamePods);
  if (!only_stored) return;
  for (const auto& entry : policy::Recommend(vpa.workload, vpa.settings, options_.policy)) {
    if (entry.history != &history || !entry.resources[model::kMemory]) continue;
    history.notes.saved_memory_target = entry.resources[model::kMemory]->uncapped_target.Units();
  }
}

void CheckpointStore::NoteLost(std::string_view ns, std::string_view vpa,
                               std::string_view container) {
  const Vpa* const owner = cluster_.FindVpa(ns, vpa);
  model::History* history = owner == nullptr ? nullptr : owner->workload.Find(container);
  if (history == nullptr || history->empty()) return;
  history->MarkUnsaved(model::History::Unsaved::kSamples);
  history->notes.saved_memory_target = 0;
}

}  // namespace vpa::recommender
