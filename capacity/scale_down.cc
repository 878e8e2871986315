#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "capacity/simulation.h"

namespace vpa::capacity {
namespace {

// The orders that are tried are as many as make up about this many pods and nodes.
constexpr int kSearchEffort = 40'000;
constexpr int kMostOrders = 300;

// Positive if `a` is better, and 0 for a tie.
int64_t Compare(const Cost& a, const Cost& b) {
  if (std::abs(a.monthly - b.monthly) < kHalfCent) return a.nodes - b.nodes;
  return a.monthly > b.monthly ? 1 : -1;
}

// Drains the candidates in some order, into the nodes that stay anyway and then into the last of
// that order. A node that has taken a pod stays, so no pod moves twice.
class Search {
 public:
  Search(Simulation& simulation, const std::set<std::string>& waived)
      : simulation_(simulation), layout_(simulation.layout), waived_(waived) {
    for (int node = 0; node < layout_.node_count(); ++node) {
      if (layout_.PresenceOf(node) == Presence::kGone) continue;
      (simulation_.IsAdded(node) || FirstBlocker(node) != nullptr ? fixed_ : candidates_)
          .push_back(node);
    }
    std::ranges::sort(fixed_, std::greater(),
                      [&](int node) { return std::pair(Fullness(node), node); });
  }

  Removals Run() {
    const int size = layout_.pod_count() + layout_.node_count();
    const int tries = candidates_.size() < 2 ? 1 : std::clamp(kSearchEffort / size, 2, kMostOrders);
    std::vector<int> best = FirstOrder(0);
    if (tries == 1) return DrainInOrder(best, /*explain=*/true);
    Cost most = Try(best);
    std::vector<int> shown = best;
    // Fixed, so that a cluster always gets the same answer.
    std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
    for (int i = 1; i < tries && most.nodes < std::ssize(candidates_); ++i) {
      std::vector<int> order = i < kFirstOrders ? FirstOrder(i) : Shifted(best, random);
      if (order == best) continue;
      const Cost freed = Try(order);
      // Taking ties lets the search wander, but among equals the first order is the one to show.
      const int64_t gain = Compare(freed, most);
      if (gain > 0) shown = order;
      if (gain < 0) continue;
      best = std::move(order);
      most = freed;
    }
    return DrainInOrder(shown, /*explain=*/true);
  }

 private:
  static constexpr int kFirstOrders = 4;

  const Blocker* FirstBlocker(int node) const {
    const std::vector<Blocker>& all = simulation_.blockers.by_node[node];
    const auto found = std::ranges::find_if(
        all, [&](const Blocker& blocker) { return !waived_.contains(blocker.remedy); });
    return found != all.end() ? &*found : nullptr;
  }

  double Fullness(int node) const {
    return simulation_.IsAdded(node) ? 1 : simulation_.verdicts[node].value;
  }

  // The emptiest first; the most money for what has to move; the smallest; the dearest.
  std::vector<int> FirstOrder(int which) const {
    std::vector<int> order = candidates_;
    std::ranges::stable_sort(order, {}, [&](int node) {
      const NodeResult& result = simulation_.ModelOf(node);
      const double moved = DefaultCostOf(simulation_.verdicts[node].utilization.requested);
      const double keys[kFirstOrders] = {0, moved / std::max(result.price.hourly, 1e-9),
                                         static_cast<double>(result.node->allocatable.cpu),
                                         -result.price.hourly};
      return std::pair(keys[which], Fullness(node));
    });
    return order;
  }

  static std::vector<int> Shifted(std::vector<int> order, std::mt19937& random) {
    for (size_t swaps = 1 + random() % 2; swaps > 0; --swaps) {
      const size_t one = random() % order.size();
      std::swap(order[one], order[random() % order.size()]);
    }
    return order;
  }

  Cost Try(const std::vector<int>& order) {
    const size_t mark = layout_.Mark();
    const Cost freed = DrainInOrder(order, /*explain=*/false).freed;
    layout_.RollBack(mark);
    return freed;
  }

  void ChooseDestinations(const std::vector<int>& order) {
    std::vector<int> nodes = fixed_;
    nodes.insert(nodes.end(), order.rbegin(), order.rend());
    std::erase_if(nodes, [&](int node) { return !simulation_.TakesPods(node); });
    layout_.SetDestinations(std::move(nodes));
  }

  bool HasTakenPods(int node) const {
    return std::ranges::any_of(layout_.PodsOn(node), [&](int pod) {
      return layout_.resident(pod).home != node || layout_.resident(pod).added;
    });
  }

  Blocker NoPlace(const Drained& drained) const {
    const Pod& pod = *layout_.resident(drained.stuck).pod;
    const std::string why =
        absl::StrJoin(drained.objections, ", ", [](std::string* out, const auto& one) {
          absl::StrAppend(out, one.first, " rules out ", Count(one.second, "node"));
        });
    const bool own_rules = drained.objections.contains("topology spread") ||
                           (drained.objections.contains("pod anti-affinity") &&
                            std::ranges::any_of(pod.terms, &PodTerm::anti));
    return {"NoPlaceToMovePods",
            absl::StrCat("pod ", pod.FullName(), " fits no other node", why.empty() ? "" : ": ",
                         why, drained.sampled ? ", of the first that were tried" : ""),
            own_rules ? RelaxRemedy(simulation_.inventory, pod) : ""};
  }

  Removals DrainInOrder(const std::vector<int>& order, bool explain) {
    ChooseDestinations(order);
    const size_t nodes = simulation_.analysis.nodes.size();
    Removals removals;
    removals.moves.resize(nodes);
    removals.stays.resize(nodes);
    for (const int node : fixed_) {
      if (explain && !simulation_.IsAdded(node)) removals.stays[node] = *FirstBlocker(node);
    }
    absl::flat_hash_map<std::string_view, int64_t> removed;  // by pool
    for (const int node : order) {
      const NodeResult& result = simulation_.ModelOf(node);
      const auto& [pool, totals] = simulation_.analysis.pools.at(result.pool);
      if (totals.nodes - removed[result.pool] <= pool.bounds.min) {
        std::string remedy = "lower the minimum size of pool " + result.pool;
        if (!waived_.contains(remedy)) {
          removals.stays[node] = {"NodeGroupMinSizeReached",
                                  absl::StrCat("its pool's minimum size is ", pool.bounds.min),
                                  std::move(remedy)};
          continue;
        }
      }
      if (HasTakenPods(node)) {
        removals.stays[node] = {"NoPlaceToMovePods", "it is needed for the pods of other nodes"};
        continue;
      }
      Drained drained = Drain(layout_, node, explain);
      if (!drained.ok()) {
        if (explain) removals.stays[node] = NoPlace(drained);
        continue;
      }
      removals.drains.push_back(node);
      removals.moves[node] = std::move(drained.moves);
      removals.freed.Add(result.cost());
      ++removed[result.pool];
    }
    return removals;
  }

  Simulation& simulation_;
  Layout& layout_;
  const std::set<std::string>& waived_;
  std::vector<int> fixed_;  // the fullest first
  std::vector<int> candidates_;
};

}  // namespace

Removals ScaleDown(Simulation& simulation, const std::set<std::string>& waived) {
  return Search(simulation, waived).Run();
}

std::string RelaxRemedy(const Inventory& inventory, const Pod& pod) {
  return absl::StrCat("make the ", pod.spreads.empty() ? "anti-affinity" : "spreading", " of ",
                      ShowWorkload(inventory, pod), " a preference");
}

}  // namespace vpa::capacity
