#include "cli/target_review.h"

#include <algorithm>

#include "kube/object_meta.h"
#include "recommender/cluster/quota_shares.h"

namespace vpa::cli {
namespace {

using model::kResources;
using model::Resource;
using recommender::Vpa;

engine::Advice Review(const Vpa& vpa, const TargetReview::Shown& shown) {
  engine::Targets targets;
  for (const overview::Container& container : shown.workload->containers) {
    for (const Resource resource : kResources) {
      targets[container.name][resource] = container.resources[resource].published.value_or(-1);
    }
  }
  return vpa.workload().Review(shown.settings, targets, IsSizedForHpa(vpa.object().status));
}

void Show(const engine::Advice& advice, overview::Workload& workload) {
  for (const engine::ContainerAdvice& container : advice.containers) {
    for (const Resource resource : kResources) {
      const auto& result = container.resources[resource];
      if (!result) continue;
      overview::Sizing& own = workload.FindOrAdd(container.name).resources[resource];
      own.higher_limit = result->higher_limit;
      if (result->decided_by == engine::Step::kEstimate) continue;
      own.safe = {result->decided_by, AmountOf(resource, result->target)};
      own.bound_by = result->bound_by;
    }
  }
}

}  // namespace

void TargetReview::AddPod(const recommender::PodObject& pod, Vpa& vpa) {
  Pod& added = pods_.emplace_back(pod.name);
  for (const auto& published : vpa.object().status.containers) {
    if (std::ranges::count(pod.pod_template.containers.names, published.name.view()) > 0 &&
        std::ranges::count(added.own.names, published.name.view()) == 0) {
      added.own.names.emplace_back(published.name);
    }
  }
  if (!last_size_ || *last_size_ != pod.size)
    last_size_ = std::make_shared<model::PodSize>(pod.size);
  added.SetSize(last_size_);
  vpa.workload().AddPod(added);
}

absl::Status TargetReview::ReadQuotas(Kubectl& kubectl) {
  const absl::Status status =
      kubectl.List("v1", "resourcequotas", kubectl.ns(), [this](kube::Value object) {
        recommender::Quota quota = recommender::Quota::Read(object);
        const std::string ns(kube::ObjectMeta::Of(object).ns);
        if (object.status().ok()) quotas_[ns].push_back(std::move(quota));
        return object.status();
      });
  if (!status.ok()) quotas_.clear();
  return absl::IsPermissionDenied(status) ? absl::OkStatus() : status;
}

void TargetReview::Run(const VpaSet& vpas, absl::FunctionRef<Shown(const Vpa&)> find) const {
  std::map<std::string_view, std::vector<Vpa*>> under_quota;
  for (const auto& [key, vpa] : vpas.all()) {
    if (quotas_.contains(vpa->ns())) under_quota[vpa->ns()].push_back(vpa.get());
  }
  for (const auto& [ns, own] : under_quota) {
    recommender::ShareQuotas(quotas_.find(ns)->second, own,
                             [&](const Vpa& vpa) { return Review(vpa, find(vpa)); });
  }
  for (const auto& [key, vpa] : vpas.all()) {
    const Shown shown = find(*vpa);
    Show(Review(*vpa, shown), *shown.workload);
  }
}

}  // namespace vpa::cli
