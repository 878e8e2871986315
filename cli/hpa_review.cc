#include "cli/hpa_review.h"

#include <algorithm>

#include "cli/terminal.h"
#include "kube/object_meta.h"

namespace vpa::cli {
namespace {

using engine::Step;
using model::kResources;
using model::Resource;
using recommender::Vpa;

}  // namespace

absl::Status HpaReview::Read(Kubectl& kubectl) {
  absl::Status status =
      kubectl.List(hpa::kApiVersion, hpa::kResource, kubectl.ns(), [this](kube::Value object) {
        const hpa::Object read = hpa::Object::Read(object);
        if (object.status().ok()) hpas_.Add(kube::ObjectMeta::Of(object).ns, read);
        return object.status();
      });
  if (!absl::IsPermissionDenied(status)) return status;
  Warn(
      "HPAs cannot be listed, so a saving may not appear where one adds pods; ask for list on "
      "horizontalpodautoscalers");
  return absl::OkStatus();
}

const hpa::Object* HpaReview::Of(const Vpa& vpa) const {
  const recommender::ObjectRef& target = vpa.object().target;
  const hpa::Object* found = hpas_.Find(vpa.ns(), target.kind, target.name);
  return found != nullptr && found->hpa->DependsOnRequests() ? found : nullptr;
}

void HpaReview::AddPod(const kube::PodView& pod, const Vpa& vpa) {
  if (Of(vpa) != nullptr) start_ups_[&vpa].Add(pod);
}

void HpaReview::TellAsPublished(Vpa& vpa) const {
  if (IsSizedForHpa(vpa.object().status)) return Tell(vpa);
  vpa.workload().SetScaling(
      {.unreadable = ScalingOf(vpa.object().status.conditions) == Step::kHpaUnknown});
}

void HpaReview::Tell(Vpa& vpa) const {
  if (const hpa::Object* own = Of(vpa)) vpa.workload().SetScaling({own->hpa});
}

void HpaReview::Show(const Vpa& vpa, overview::Workload& workload) const {
  const hpa::Object* const object = Of(vpa);
  if (object == nullptr) return;
  overview::Scaling scaling = {object->hpa, IsSizedForHpa(vpa.object().status)};
  const Step step = scaling.sized ? ScalingOf(vpa.object().status.conditions) : Step::kHpaFit;
  std::vector<hpa::Resize> safe;
  std::vector<hpa::Resize> published;
  engine::Targets targets;
  for (overview::Container& container : workload.containers) {
    scaling.replicas = std::max(scaling.replicas, static_cast<int32_t>(container.pods));
    safe.push_back({container.name});
    published.push_back({container.name});
    for (const Resource resource : kResources) {
      overview::Sizing& own = container.resources[resource];
      if (own.target() && object->hpa->TargetFor(container.name, resource) > 0) own.scaling = step;
      targets[container.name][resource] = own.safe_target().value_or(-1);
      if (!own.request) continue;
      safe.back().from[resource] = published.back().from[resource] = *own.request;
      safe.back().to[resource] = own.safe_target().value_or(*own.request);
      published.back().to[resource] = own.target().value_or(*own.request);
    }
  }
  const auto start_ups = start_ups_.find(&vpa);
  scaling.outlook = vpa.workload().LookAhead(
      targets, start_ups != start_ups_.end() ? start_ups->second.Usual() : hpa::kUsualStartUp);
  std::vector<double> utilization = object->utilization;
  for (size_t i = 0; scaling.outlook && i < utilization.size(); ++i) {
    if (utilization[i] < 0) utilization[i] = scaling.outlook->utilization[i];
  }
  scaling.replicas_after = React(*object->hpa, scaling.replicas, utilization, safe);
  scaling.replicas_as_published = React(*object->hpa, scaling.replicas, utilization, published);
  for (overview::Container& container : workload.containers)
    container.replica_factor = scaling.ReplicaFactor();
  workload.scaling = std::move(scaling);
}

}  // namespace vpa::cli
