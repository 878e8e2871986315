#include "recommender/cluster/quota_shares.h"

#include <algorithm>
#include <cmath>

namespace vpa::recommender {
namespace {

using model::Amount;
using model::Resource;
using Amounts = Quota::Amounts;

template <typename Visit>
void ForEachAmount(Visit visit) {
  for (const Quota::Of of : {Quota::kRequests, Quota::kLimits}) {
    for (const Resource resource : model::kResources) visit(of, resource);
  }
}

Amounts TotalOf(const model::PodSize& pod) {
  Amounts total = {};
  for (const auto& container : pod.containers) {
    ForEachAmount([&](Quota::Of of, Resource resource) {
      const model::Size& size = container.size;
      total[of][resource] += (of == Quota::kLimits ? size.limit : size.request)[resource];
    });
  }
  return total;
}

// What one VPA's running pods have.
struct Holding {
  explicit Holding(const Vpa& vpa) {
    for (const model::Pod* pod : vpa.workload().pods()) {
      if (!pod->running() || !pod->size()) continue;
      const Amounts own = TotalOf(*pod->size());
      if (pods++ == 0) {
        widest = *pod->size();
        smallest = own;
      }
      widest.Widen(*pod->size());
      ForEachAmount([&](Quota::Of of, Resource resource) {
        sum[of][resource] =
            std::min(sum[of][resource] + own[of][resource], 100 * model::kMaxAmount);
        smallest[of][resource] = std::min(smallest[of][resource], own[of][resource]);
      });
    }
    // An evicted pod's place is not free for the others.
    replicas = std::max<int64_t>(pods, vpa.replicas());
  }

  int64_t pods = 0;
  int64_t replicas = 0;
  model::PodSize widest;
  Amounts sum = {};
  Amounts smallest = {};
};

Amounts TotalWith(const engine::Advice& advice, const Vpa& vpa, model::PodSize pod) {
  for (const engine::ContainerAdvice& container : advice.containers) {
    if (pod.Find(container.name) == nullptr) continue;
    model::Size& size = pod.FindOrAdd(model::PodSize::KeyOf(container.name));
    for (const Resource resource : model::kResources) {
      if (!container.resources[resource]) continue;
      const Amount target = AmountOf(resource, container.resources[resource]->target);
      if (vpa.workload().settings().For(container.name).limits_follow &&
          size.request[resource] > 0) {
        size.limit[resource] =
            model::ToAmount(size.LimitRatio(resource) * static_cast<double>(target));
      }
      size.request[resource] = target;
    }
  }
  return TotalOf(pod);
}

// The quota's status lags behind the pods, or may be missing.
Amounts RoomIn(const Quota& quota, std::span<const Holding> holdings) {
  Amounts room = {};
  ForEachAmount([&](Quota::Of of, Resource resource) {
    double held = 0;
    for (const Holding& holding : holdings) {
      if (quota.Covers(holding.widest)) held += static_cast<double>(holding.sum[of][resource]);
    }
    const Amount used = std::max(quota.used[of][resource], model::ToAmount(held));
    room[of][resource] = std::max<Amount>(quota.hard[of][resource] - used, 0);
  });
  return room;
}

engine::Context::Quota ShareOf(const Quota& quota, const Amounts& room, const Holding& own) {
  engine::Context::Quota share = {quota.name};
  ForEachAmount([&](Quota::Of of, Resource resource) {
    if (quota.hard[of][resource] < 0) return;
    const Amount smallest = own.smallest[of][resource];
    // Replicas that there is no room for are no reason to shrink those that run.
    const Amount even =
        std::max((own.sum[of][resource] + room[of][resource]) / own.replicas, smallest);
    (of == Quota::kLimits ? share.limits : share.requests)[resource] =
        std::min(even, smallest + room[of][resource]);
  });
  return share;
}

}  // namespace

void ShareQuotas(std::span<const Quota> quotas, std::vector<Vpa*> vpas,
                 absl::FunctionRef<engine::Advice(Vpa&)> advise) {
  if (quotas.empty()) {
    for (Vpa* vpa : vpas) vpa->workload().SetQuotas({});
    return;
  }
  std::ranges::sort(vpas, {}, &Vpa::name);
  std::vector<Holding> holdings;
  holdings.reserve(vpas.size());
  for (const Vpa* vpa : vpas) holdings.emplace_back(*vpa);
  std::vector<Amounts> rooms;
  for (const Quota& quota : quotas) rooms.push_back(RoomIn(quota, holdings));

  for (size_t v = 0; v < vpas.size(); ++v) {
    const Holding& own = holdings[v];
    if (own.pods == 0) continue;
    engine::Context::Quotas shares = {.pod = own.widest};
    for (size_t q = 0; q < quotas.size(); ++q) {
      if (quotas[q].Covers(own.widest)) shares.all.push_back(ShareOf(quotas[q], rooms[q], own));
    }
    vpas[v]->workload().SetQuotas(std::move(shares));
    const Amounts wanted = TotalWith(advise(*vpas[v]), *vpas[v], own.widest);
    for (size_t q = 0; q < quotas.size(); ++q) {
      if (!quotas[q].Covers(own.widest)) continue;
      ForEachAmount([&](Quota::Of of, Resource resource) {
        const double growth =
            static_cast<double>(wanted[of][resource]) * static_cast<double>(own.replicas) -
            static_cast<double>(own.sum[of][resource]);
        rooms[q][of][resource] -= std::min(model::ToAmount(growth), rooms[q][of][resource]);
      });
    }
  }
}

}  // namespace vpa::recommender
