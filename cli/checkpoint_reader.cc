#include "cli/checkpoint_reader.h"

#include <utility>

#include "base/status.h"
#include "recommender/storage/checkpoint_object.h"

namespace vpa::cli {

absl::StatusOr<PolicyNotes> RestoreCheckpoints(
    Kubectl& kubectl, const VpaSet& vpas, absl::Time now,
    absl::FunctionRef<Restoring(const recommender::Vpa&, std::string_view container)> choose) {
  PolicyNotes notes;
  const auto restore = [&](kube::Value object) -> absl::Status {
    const auto stored = recommender::CheckpointObject::Read(object);
    recommender::Vpa* vpa = vpas.Find(stored.meta.ns, stored.vpa);
    if (vpa == nullptr) return absl::OkStatus();
    const Restoring when = choose(*vpa, stored.container);
    if (when == Restoring::kNever) return absl::OkStatus();
    ASSIGN_OR_RETURN(checkpoint::Decoded decoded, stored.Decode());
    if (when == Restoring::kIfItHasDemand && !decoded.snapshot.demand) return absl::OkStatus();
    if (!decoded.note.policy.empty() || !decoded.note.risk.empty()) notes[vpa] = decoded.note;
    return vpa->workload().Restore(stored.container, std::move(decoded.snapshot), now);
  };
  RETURN_IF_ERROR(kubectl.List(recommender::kVpaApiVersion, recommender::kCheckpointResource,
                               kubectl.ns(), restore));
  return notes;
}

}  // namespace vpa::cli
