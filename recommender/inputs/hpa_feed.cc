#include "recommender/inputs/hpa_feed.h"

#include <utility>

#include "absl/log/log.h"

namespace vpa::recommender {
namespace {

bool CanHaveHpa(const ObjectRef& target) {
  return target.kind != "DaemonSet" && target.kind != "Job" && target.kind != "CronJob";
}

}  // namespace

void HpaFeed::Update(const Cluster& cluster) {
  // Through a passing failure, the last list stays good.
  const bool unreadable = !feed_.synced() || absl::IsPermissionDenied(feed_.status());
  if (std::exchange(unreadable_, unreadable) != unreadable) {
    LOG_IF(INFO, !unreadable) << "HPAs can be read again";
    LOG_IF(WARNING, unreadable)
        << "Cannot read HPAs, so no request that one might depend on is cut: "
        << feed_.status().message()
        << "; grant list and watch on horizontalpodautoscalers.autoscaling";
  }
  for (const auto& ns : cluster.namespaces()) {
    if (ns->vpas().empty()) continue;
    hpa::ByTarget hpas;
    for (const auto& [name, object] : store_.In(ns->key())) hpas.Add("", object);
    for (const auto& vpa : ns->vpas()) {
      const ObjectRef& target = vpa->object().target;
      const hpa::Object* own = hpas.empty() ? nullptr : hpas.Find("", target.kind, target.name);
      vpa->workload().SetScaling({own != nullptr ? own->hpa : nullptr,
                                  own == nullptr && unreadable && CanHaveHpa(target)});
    }
  }
}

}  // namespace vpa::recommender
