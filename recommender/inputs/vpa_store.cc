#include "recommender/inputs/vpa_store.h"

#include "absl/log/log.h"
#include "base/status.h"
#include "recommender/objects/vpa_object.h"

namespace vpa::recommender {

bool VpaStore::Exists(std::string_view ns, std::string_view name) const {
  return cluster_.FindVpa(ns, name) != nullptr || others_.contains(Name(ns, name));
}

void VpaStore::BeginList() {
  unlisted_ = others_;
  cluster_.ForEachVpa([&](const Vpa& vpa) { unlisted_.emplace(vpa.ns(), vpa.name()); });
}

void VpaStore::EndList() {
  for (const Name& name : std::exchange(unlisted_, {})) {
    others_.erase(name);
    Forget(name.first, name.second);
  }
}

absl::Status VpaStore::Upsert(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  if (options_.Ignores(meta.ns)) return absl::OkStatus();
  if (!unlisted_.empty()) unlisted_.erase(Name(meta.ns, meta.name));
  // A VPA that cannot be read stays as it was, and keeps its checkpoints.
  absl::Status status = Update(meta, object);
  if (cluster_.FindVpa(meta.ns, meta.name) == nullptr) others_.emplace(meta.ns, meta.name);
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
  engine::Settings settings = ReadSettings(object, options_.engine.model.memory);
  VpaObject read = ReadVpa(object);
  RETURN_IF_ERROR(object.status());

  Namespace& ns = cluster_.FindOrAdd(meta.ns);
  Vpa* const known = ns.FindVpa(meta.name);
  Vpa& vpa = known != nullptr ? *known : ns.AddVpa(meta.name, hooks_.observer);
  if (!options_.per_vpa_config && !settings.memory_rules.empty()) {
    settings.memory_rules.clear();
    LOG_IF_EVERY_N_SEC(WARNING, read.generation != vpa.object().generation, 60)
        << "VPA " << meta.FullName()
        << " has OOM or memory window settings, which take effect only with "
           "--feature-gates=PerVPAConfig=true";
  }
  if (!last_settings_ || *last_settings_ != settings) {
    last_settings_ = std::make_shared<const engine::Settings>(std::move(settings));
  }
  vpa.SetObject(std::move(read), last_settings_);
  if (known == nullptr) {
    others_.erase(Name(meta.ns, meta.name));
    vpa.workload().ScheduleSaves(options_.checkpoint_interval, options_.interval, next_slot_++);
    hooks_.added(vpa);
  }
  return absl::OkStatus();
}

void VpaStore::Forget(std::string_view ns, std::string_view name) {
  Vpa* const vpa = cluster_.FindVpa(ns, name);
  if (vpa == nullptr) return;
  hooks_.removed(*vpa);
  cluster_.Find(ns)->RemoveVpa(*vpa, clock_.WallTime());
}

}  // namespace vpa::recommender
