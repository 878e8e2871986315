// Guards that make the whole pod fit.
#include <algorithm>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/numeric/int128.h"
#include "engine/guards/guards.h"

namespace vpa::engine::guards {
namespace {

using model::Amount;
using model::Resource;

constexpr std::string_view kLimitRange = "the namespace's LimitRange";

// One resource of one pod.
class SharedResource {
 public:
  SharedResource(const Context& context, Resource resource, Advice& advice) : resource_(resource) {
    for (const Context::Entry& container : context.containers) {
      const auto found = std::ranges::find_if(advice.containers, [&](const auto& one) {
        return one.name == container.name && one.resources[resource];
      });
      if (found == advice.containers.end()) {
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
    for (ResourceAdvice* part : parts_) Cap(*part, limit, Step::kLimitRange, kLimitRange);
  }

  void CapSum(Amount limit, Step step, std::string_view name) const {
    const Amount sum = Sum();
    if (Kept(limit) == 0 || sum == 0) return;
    const Amount free = limit - fixed_;
    for (ResourceAdvice* part : parts_) {
      const Amount own = AmountOf(resource_, part->target);
      // With room to spare this lowers only the upper bound.
      const auto share = static_cast<Amount>(absl::int128(own) * free / sum);
      Cap(*part, std::max<Amount>(share, 1), step, name);
    }
  }

 private:
  Amount Sum() const {
    Amount sum = 0;
    for (const ResourceAdvice* part : parts_) sum += AmountOf(resource_, part->target);
    return sum;
  }

  void Cap(ResourceAdvice& part, Amount most, Step step, std::string_view name) const {
    const kube::Quantity limit = QuantityOf(resource_, most);
    if (Adjust(part, step, [&](const kube::Quantity& value) { return std::min(value, limit); })) {
      part.bound_by = name;
    }
  }

  Resource resource_;
  std::vector<ResourceAdvice*> parts_;
  Amount fixed_ = 0;  // requests that are not recommended
};

}  // namespace

void FitLimitRange(const Inputs& inputs, Advice& advice) {
  for (const Resource resource : model::kResources) {
    const SharedResource shared(inputs.context, resource, advice);
    shared.CapEach(inputs.context.container_max[resource]);
    shared.CapSum(inputs.context.pod_max[resource], Step::kLimitRange, kLimitRange);
  }
}

void FitNode(const Inputs& inputs, Advice& advice) {
  const Context& context = inputs.context;
  if (context.nodes.empty()) return;
  const model::PerResource<SharedResource> shared = {
      SharedResource(context, model::kCpu, advice),
      SharedResource(context, model::kMemory, advice)};
  // Too little memory kills, where too little CPU only slows, so memory breaks a tie.
  const Context::Entry& best =
      *std::ranges::max_element(context.nodes, {}, [&](const Context::Entry& node) {
        const double cpu = shared[model::kCpu].Kept(node.amounts[model::kCpu]);
        const double memory = shared[model::kMemory].Kept(node.amounts[model::kMemory]);
        return std::tuple(std::min(cpu, memory), memory, cpu, node.amounts[model::kMemory]);
      });
  for (const Resource resource : model::kResources) {
    shared[resource].CapSum(best.amounts[resource], Step::kNodeFit, best.name);
  }
}

}  // namespace vpa::engine::guards
