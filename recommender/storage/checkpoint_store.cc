#include "recommender/storage/checkpoint_store.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "checkpoint/format.h"
#include "kube/object_meta.h"

namespace vpa::recommender {

CheckpointIndex::Records* CheckpointIndex::Of(std::string_view ns, std::string_view vpa) {
  const auto by_vpa = by_namespace_.find(ns);
  if (by_vpa == by_namespace_.end()) return nullptr;
  const auto records = by_vpa->second.find(vpa);
  return records == by_vpa->second.end() ? nullptr : &records->second;
}

CheckpointRecord* CheckpointIndex::Find(std::string_view ns, std::string_view vpa,
                                        std::string_view name) {
  Records* records = Of(ns, vpa);
  if (records == nullptr) return nullptr;
  const auto found = std::ranges::find_if(
      *records, [&](const CheckpointRecord& record) { return record.HasName(vpa, name); });
  return found == records->end() ? nullptr : &*found;
}

CheckpointRecord& CheckpointIndex::Add(std::string_view ns, std::string_view vpa,
                                       std::string_view container, std::string_view name) {
  CheckpointRecord& record =
      by_namespace_[Interned(ns)][Interned(vpa)].emplace_back(Interned(container));
  if (!record.HasName(vpa, name)) record.unusual_name = Interned(name);
  return record;
}

void CheckpointIndex::Erase(std::string_view ns, std::string_view vpa, std::string_view name) {
  Records* records = Of(ns, vpa);
  if (records == nullptr) return;
  std::erase_if(*records,
                [&](const CheckpointRecord& record) { return record.HasName(vpa, name); });
  if (!records->empty()) return;
  const auto by_vpa = by_namespace_.find(ns);
  by_vpa->second.erase(vpa);
  if (by_vpa->second.empty()) by_namespace_.erase(by_vpa);
}

void CheckpointIndex::Sweep(
    absl::FunctionRef<bool(std::string_view, std::string_view, CheckpointRecord&)> visit) {
  absl::erase_if(by_namespace_, [&](auto& ns) {
    absl::erase_if(ns.second, [&](auto& vpa) {
      std::erase_if(vpa.second,
                    [&](CheckpointRecord& record) { return visit(ns.first, vpa.first, record); });
      return vpa.second.empty();
    });
    return ns.second.empty();
  });
}

CheckpointRecord& CheckpointStore::Reserve(const Vpa& vpa, std::string_view container,
                                           std::string_view name) {
  CheckpointRecord& record = index_.Add(vpa.ns(), vpa.name(), container, name);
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
  // The echo of our own write, which can come before its reply.
  const bool early = record->busy && record->generation > 0 && record->generation + 1 == generation;
  if (record->absorbed && (early || record->generation == generation)) {
    record->echoed |= early;
    return absl::OkStatus();
  }
  record->generation = generation;

  const absl::Status status = Restore(stored, *record);
  record->readable = status.ok();
  if (status.ok()) return absl::OkStatus();
  ever_unreadable_ = true;
  NoteLost(meta.ns, vpa_name, container);
  return {status.code(), absl::StrCat(status.message(),
                                      "; it is left as it is, and new history is stored "
                                      "beside it. Delete it once nothing needs it")};
}

absl::Status CheckpointStore::Remove(kube::Value object) {
  const CheckpointObject gone = CheckpointObject::Read(object);
  NoteLost(gone.meta.ns, gone.vpa, gone.container);
  index_.Erase(gone.meta.ns, gone.vpa, gone.meta.name);
  return object.status();
}

absl::Status CheckpointStore::Restore(const CheckpointObject& stored, CheckpointRecord& record) {
  ASSIGN_OR_RETURN(checkpoint::Decoded decoded, stored.Decode());
  Vpa* const vpa = cluster_.FindVpa(stored.meta.ns, stored.vpa);
  if (vpa == nullptr) return absl::OkStatus();
  engine::Workload& workload = vpa->workload();
  if (record.absorbed)
    return workload.CheckDates(stored.container, decoded.snapshot, clock_.WallTime());
  RETURN_IF_ERROR(
      workload.Restore(stored.container, std::move(decoded.snapshot), clock_.WallTime()));
  record.absorbed = true;
  LOG_IF(WARNING, !decoded.state_problem.ok())
      << "Checkpoint " << stored.meta.FullName() << " is loaded without its damaged "
      << checkpoint::kStateAnnotation << ": " << decoded.state_problem.message();
  return absl::OkStatus();
}

void CheckpointStore::NoteLost(std::string_view ns, std::string_view vpa,
                               std::string_view container) {
  Vpa* const owner = cluster_.FindVpa(ns, vpa);
  const model::History* history = owner == nullptr ? nullptr : owner->workload().Find(container);
  if (history != nullptr) owner->workload().StoredCopyLost(*history);
}

}  // namespace vpa::recommender
