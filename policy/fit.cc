#include "policy/fit.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/numeric/int128.h"

namespace vpa::policy {
namespace {

using model::Amount;
using model::Resource;

constexpr std::string_view kLimitRange = "the namespace's LimitRange";

// One resource of one pod.
class Claim {
 public:
  Claim(const Room& room, Resource resource, Recommendation& recommendation) : resource_(resource) {
    for (const Room::Entry& container : room.containers) {
      const auto found = std::ranges::find_if(recommendation, [&](const auto& one) {
        return one.history->name() == container.name && one.resources[resource];
      });
      if (found == recommendation.end()) {
        fixed_ += container.amounts[resource];
      } else {
        parts_.push_back(&*found->resources[resource]);
      }
    }
  }

  // How much of the targets `limit` leaves, from 0 to 1.
  double Kept(Amount limit) const {
    if (limit - fixed_ < std::ssize(parts_)) return 0;
    const Amount sum = Sum();
    return sum <= limit - fixed_ ? 1
                                 : static_cast<double>(limit - fixed_) / static_cast<double>(sum);
  }

  void CapEach(Amount limit) const {
    if (limit <= 0) return;
    for (ResourceRecommendation* part : parts_) Cap(*part, limit, Step::kLimitRange, kLimitRange);
  }

  void CapSum(Amount limit, Step step, std::string_view name) const {
    const Amount sum = Sum();
    if (Kept(limit) == 0 || sum == 0) return;
    const Amount free = limit - fixed_;
    for (ResourceRecommendation* part : parts_) {
      const Amount own = AmountOf(resource_, part->target);
      // With room to spare this lowers only the upper bound.
      const auto share = static_cast<Amount>(absl::int128(own) * free / sum);
      Cap(*part, std::max<Amount>(share, 1), step, name);
    }
  }

 private:
  Amount Sum() const {
    Amount sum = 0;
    for (const ResourceRecommendation* part : parts_) sum += AmountOf(resource_, part->target);
    return sum;
  }

  void Cap(ResourceRecommendation& part, Amount most, Step step, std::string_view name) const {
    const kube::Quantity limit = QuantityOf(resource_, most);
    if (part.target > limit) {
      part.target = limit;
      part.decided_by = step;
      part.bound_by = name;
    }
    part.lower = std::min(part.lower, limit);
    part.upper = std::min(part.upper, limit);
  }

  Resource resource_;
  std::vector<ResourceRecommendation*> parts_;
  Amount fixed_ = 0;  // requests that are not recommended
};

}  // namespace

void FitInto(const Room& room, Recommendation& recommendation) {
  const model::PerResource<Claim> claims = {Claim(room, model::kCpu, recommendation),
                                            Claim(room, model::kMemory, recommendation)};
  for (const Resource resource : model::kResources) {
    claims[resource].CapEach(room.container_max[resource]);
    claims[resource].CapSum(room.pod_max[resource], Step::kLimitRange, kLimitRange);
  }
  if (room.nodes.empty()) return;
  // Too little memory kills, where too little CPU only slows, so memory breaks a tie.
  const Room::Entry& best = *std::ranges::max_element(room.nodes, {}, [&](const Room::Entry& node) {
    const double cpu = claims[model::kCpu].Kept(node.amounts[model::kCpu]);
    const double memory = claims[model::kMemory].Kept(node.amounts[model::kMemory]);
    return std::tuple(std::min(cpu, memory), memory, cpu, node.amounts[model::kMemory]);
  });
  for (const Resource resource : model::kResources) {
    claims[resource].CapSum(best.amounts[resource], Step::kNodeFit, best.name);
  }
}

}  // namespace vpa::policy
