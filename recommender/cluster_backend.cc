#include "recommender/cluster_backend.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "api/input.h"
#include "base/text.h"

namespace vpa::recommender {

absl::StatusOr<api::WorkloadView> ClusterBackend::Find(const api::Name& name) const {
  const Vpa* vpa = cluster_.FindVpa(name.ns, name.name);
  if (vpa == nullptr) {
    return absl::NotFoundError(absl::StrCat("this recommender serves no VPA ", Quoted(name.name),
                                            " in namespace ", Quoted(name.ns)));
  }
  if (!vpa->workload().has_advised()) {
    return absl::UnavailableError("that VPA is new, and is still being loaded; try again shortly");
  }
  const ObjectRef& target = vpa->object().target;
  return api::WorkloadView{&vpa->workload(), CountPods(*vpa), target.kind, target.name,
                           NameOf(vpa->workload().settings().update_mode)};
}

void ClusterBackend::Ingest(const api::Batch& batch, api::Receipt receipt, Done done) {
  if (!batch.workloads.empty() || !batch.deletions.empty()) {
    return done(absl::FailedPreconditionError(
        "in a cluster, workloads are VPA objects; create or delete those instead"));
  }
  const absl::Time now = clock_.WallTime();
  for (const api::Batch::Item& item : batch.observations) {
    TrackedPod* const pod = cluster_.FindPod(batch.ns, item.pod);
    model::Outcome outcome = model::Outcome::kUntracked;
    if (pod != nullptr && !item.is_kill && !pod->gone()) {
      outcome = pod->AddSample(item.container, *item.time, api::ObservationOf(item), now);
    } else if (pod != nullptr && item.is_kill &&
               std::ranges::count(pod->group->pod_template.containers.names, item.container) > 0) {
      kills_(batch.ns, item.pod, {{item.container, api::KillOf(item)}});
      outcome = model::Outcome::kCounted;
    }
    api::Count(item, outcome, receipt);
  }
  done(std::move(receipt));
}

}  // namespace vpa::recommender
