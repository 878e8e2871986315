#include "cli/pod_requests.h"

#include <algorithm>
#include <utility>

#include "recommender/objects/container_status.h"

namespace vpa::cli {

std::vector<model::Usage> RequestsInForce(const kube::PodView& pod,
                                          const overview::Workload& workload) {
  std::vector<model::Usage> requests;
  for (const kube::PodView::Container& container : pod.containers) {
    requests.push_back(recommender::Resources::Read(container.resources_in_force()).requests);
  }
  const model::Usage whole = recommender::Resources::Read(pod.resources()).requests;
  for (const model::Resource resource : model::kResources) {
    if (whole[resource] == 0) continue;
    model::Amount left = whole[resource];
    std::vector<std::pair<size_t, double>> weights;
    for (size_t i = 0; i < requests.size(); ++i) {
      if (pod.containers[i].role == kube::PodView::Container::Role::kInit) continue;
      left = std::max<model::Amount>(left - requests[i][resource], 0);
      const auto own = std::ranges::find(workload.containers, pod.containers[i].name,
                                         &overview::Container::name);
      const auto target =
          own == workload.containers.end() ? std::nullopt : own->resources[resource].published;
      weights.emplace_back(i, static_cast<double>(std::clamp<model::Amount>(target.value_or(1), 1,
                                                                            model::kMaxAmount)));
    }
    const auto has_own = [&](const auto& weight) { return requests[weight.first][resource] > 0; };
    if (!std::ranges::all_of(weights, has_own)) std::erase_if(weights, has_own);
    double total = 0;
    for (const auto& [i, weight] : weights) total += weight;
    for (const auto& [i, weight] : weights) {
      const model::Amount share = model::ToAmount(static_cast<double>(left) * (weight / total));
      requests[i][resource] += share;
      left -= share;
      total -= weight;
    }
  }
  return requests;
}

}  // namespace vpa::cli
