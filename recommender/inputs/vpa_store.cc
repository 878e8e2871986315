#include "recommender/inputs/vpa_store.h"

#include <vector>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "recommender/objects/vpa_object.h"

namespace vpa::recommender {

bool VpaStore::Exists(std::string_view ns, std::string_view name) const {
  return cluster_.FindVpa(ns, name) != nullptr || others_.contains(Name(ns, name));
}

void VpaStore::EndList() {
  absl::erase_if(others_, [&](const auto& entry) { return entry.second != epoch_; });
  std::vector<Name> gone;
  cluster_.ForEachVpa([&](const Vpa& vpa) {
    if (vpa.list_epoch != epoch_) gone.emplace_back(vpa.ns, vpa.name);
  });
  for (const auto& [ns, name] : gone) Forget(ns, name);
}

absl::Status VpaStore::Upsert(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  if (options_.Ignores(meta.ns)) return absl::OkStatus();
  const absl::Status status = Update(meta, object);
  // A VPA that cannot be read stays as it was, and keeps its checkpoints.
  if (Vpa* vpa = cluster_.FindVpa(meta.ns, meta.name)) {
    vpa->list_epoch = epoch_;
  } else {
    others_[Name(meta.ns, meta.name)] = epoch_;
  }
  return status;
}

absl::Status VpaStore::Remove(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  others_.erase(Name(meta.ns, meta.name));
  Forget(meta.ns, meta.name);
  return object.status();
}

absl::Status VpaStore::Update(const kube::ObjectMeta& meta, kube::Value object) {
  const bool ours = IsServedBy(object, options_.name);
  RETURN_IF_ERROR(object.status());
  if (meta.name.empty()) return absl::InvalidArgumentError("the VPA has no name");
  if (!ours) {
    Forget(meta.ns, meta.name);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(VpaSpec spec, ReadVpaSpec(object, options_.model.memory));
  VpaStatus status = VpaStatus::Read(object.Get("status"));
  const int64_t generation = meta.Generation();
  const Instant created = ToInstant(meta.Created().value_or(absl::InfinitePast()));
  RETURN_IF_ERROR(object.status());

  Namespace& ns = cluster_.FindOrAdd(meta.ns);
  Vpa* const known = ns.FindVpa(meta.name);
  Vpa& vpa = known != nullptr ? *known : ns.AddVpa(meta.name);
  if (options_.per_vpa_config) {
    vpa.workload.SetOverrides(std::move(spec.overrides));
  } else if (!spec.overrides.empty() && generation != vpa.generation) {
    LOG_EVERY_N_SEC(WARNING, 60)
        << "VPA " << vpa.ns << "/" << vpa.name
        << " has OOM or memory window settings, which take effect only with "
           "--feature-gates=PerVPAConfig=true";
  }
  if (vpa.target != spec.target) vpa.resolved = false;
  vpa.target = std::move(spec.target);
  spec.settings.room = std::move(vpa.settings.room);
  ns.SetSettings(vpa, std::move(spec.settings));
  vpa.generation = generation;
  vpa.created = created;
  if (options_.events) vpa.uid = meta.Uid();
  vpa.stored = std::move(status);
  vpa.provided |= vpa.stored.conditions.IsTrue(kRecommendationProvided);
  vpa.set_update_mode(spec.update_mode);
  vpa.workload.MarkChanged();
  if (known == nullptr) {
    others_.erase(Name(meta.ns, meta.name));
    vpa.slot = next_slot_++;
    added_(vpa);
  }
  return absl::OkStatus();
}

void VpaStore::Forget(std::string_view ns, std::string_view name) {
  Vpa* const vpa = cluster_.FindVpa(ns, name);
  if (vpa == nullptr) return;
  removed_(*vpa);
  cluster_.Find(ns)->RemoveVpa(*vpa, absl::Now());
}

}  // namespace vpa::recommender
