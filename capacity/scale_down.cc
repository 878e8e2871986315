#include "capacity/scale_down.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "capacity/layout.h"

namespace vpa::capacity {
namespace {

constexpr absl::Duration kSystemPodMinAge = absl::Hours(1);

// Why a node stays. With no reason, nothing is in the way.
struct Blocker {
  explicit operator bool() const { return !reason.empty(); }

  std::string_view reason;
  std::string detail;
};

bool NeedsRescheduling(const Pod& pod) { return !pod.daemon && !pod.mirror; }

std::vector<const Node*> NodesOf(const Analysis& analysis) {
  std::vector<const Node*> nodes;
  nodes.reserve(analysis.nodes.size());
  for (const NodeResult& result : analysis.nodes) nodes.push_back(result.node);
  return nodes;
}

class Planner {
 public:
  Planner(const Inventory& inventory, const Residents& residents, Scenario scenario, absl::Time now,
          Analysis& analysis)
      : inventory_(inventory),
        pods_(residents.pods),
        home_(residents.home),
        requests_(residents.requests[scenario]),
        scenario_(scenario),
        now_(now),
        analysis_(analysis),
        nodes_(NodesOf(analysis)),
        layout_(nodes_, pods_, requests_) {
    for (int pod = 0; pod < std::ssize(pods_); ++pod) layout_.Move(pod, home_[pod]);
    for (const auto& [key, budget] : inventory.budgets) {
      if (budget.selector) budgets_.push_back({key, &budget, budget.disruptions_allowed});
    }
    for (const Unreadable& object : inventory.unreadable)
      unmeasured_.emplace(object.node, object.problem);
    std::ranges::sort(budgets_, {}, &Allowance::name);
    for (int id = 0; id < std::ssize(budgets_); ++id) {
      budget_matcher_.Add(id, budgets_[id].budget->ns, *budgets_[id].budget->selector);
    }
  }

  void Run() {
    std::vector<int> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int node) { return VerdictOf(node).value; });
    for (const int node : order) Keep(node, CheckNode(node));
    // Pods go to nodes that stay anyway, and then to the fullest, so that the emptiest can go.
    const std::vector<int> fullest_first(order.rbegin(), order.rend());
    for (const bool candidates : {false, true}) {
      for (const int node : fullest_first) {
        if (VerdictOf(node).removable() == candidates && !nodes_[node]->cordoned &&
            !unmeasured_.contains(nodes_[node]->name) &&
            analysis_.nodes[node].state == NodeState::kReady) {
          destinations_.push_back(node);
        }
      }
    }
    if (scenario_ == kRightSized) RelieveOverfilled(order);
    for (const int node : order) {
      if (VerdictOf(node).removable()) Keep(node, Remove(node));
    }
    for (int pod = 0; pod < std::ssize(pods_); ++pod) {
      const int node = layout_.NodeOf(pod);
      if (node == Layout::kNowhere || node == home_[pod]) continue;
      VerdictOf(home_[pod]).moves.push_back({pods_[pod], nodes_[node]});
    }
  }

 private:
  struct Allowance {
    std::string_view name;
    const Budget* budget;
    int64_t left;
  };

  Verdict& VerdictOf(int node) { return analysis_.nodes[node].verdicts[scenario_]; }

  void Keep(int node, Blocker blocker) {
    VerdictOf(node).reason = blocker.reason;
    VerdictOf(node).detail = std::move(blocker.detail);
  }

  // What keeps a node whatever happens to the others.
  Blocker CheckNode(int node) {
    const NodeResult& result = analysis_.nodes[node];
    const Verdict& verdict = VerdictOf(node);
    if (result.pool.empty()) return {"NotAutoscaled", "it is in no pool"};
    if (analysis_.pools.at(result.pool).pool.scaling == Pool::Scaling::kFixed) {
      return {"NotAutoscaled", "its pool has a fixed size"};
    }
    if (result.node->scale_down_disabled) {
      return {"ScaleDownDisabledAnnotation", "it is annotated scale-down-disabled"};
    }
    if (const auto found = unmeasured_.find(result.node->name); found != unmeasured_.end()) {
      return {"UnreadablePod", std::string(found->second)};
    }
    if (result.state == NodeState::kNotStarted) return {"NotStarted", "it is still starting"};
    if (verdict.resource.empty())
      return {"NoAllocatable", "it reports no allocatable CPU or memory"};
    if (!verdict.under_threshold) {
      return {"NotUnderutilized",
              absl::StrFormat("%s is at %.1f%%", verdict.resource, 100 * verdict.value)};
    }
    for (const int pod : layout_.PodsOn(node)) {
      if (Blocker blocker = CheckPod(*pods_[pod])) {
        return {blocker.reason, absl::StrCat("pod ", pods_[pod]->FullName(), " ", blocker.detail)};
      }
    }
    return {};
  }

  Blocker CheckPod(const Pod& pod) const {
    const AnalysisOptions& options = analysis_.options;
    if (pod.mirror) return {};
    if (inventory_.ControllerIsGone(pod)) {
      return {"ControllerNotFound", absl::StrCat("has lost its ", pod.owner_kind)};
    }
    if (pod.daemon) return {};
    if (pod.eviction != Pod::Eviction::kSafe) {
      if (pod.owner_kind.empty()) return {"NotReplicated", "has no controller"};
      if (options.skip_custom_controller_pods && !Inventory::HasBuiltInController(pod)) {
        return {"NotReplicated", absl::StrCat("is controlled by a ", pod.owner_kind)};
      }
      if (options.skip_system_pods && pod.ns == "kube-system" &&
          now_ - pod.created <= kSystemPodMinAge && budget_matcher_.Matching(pod).empty()) {
        return {"UnmovableKubeSystemPod", "is under an hour old and has no disruption budget"};
      }
      if (pod.eviction == Pod::Eviction::kUnsafe) {
        return {"NotSafeToEvictAnnotation", "is annotated as not safe to evict"};
      }
      if (options.skip_local_storage && !pod.local_volume.empty()) {
        return {"LocalStorageRequested", absl::StrCat("has the local volume ", pod.local_volume)};
      }
    }
    if (pod.unmodelled.empty()) return {};
    return {"UnmodelledConstraint", absl::StrCat("depends on ", pod.unmodelled)};
  }

  // Counts the node's own pods against each budget. A pod that was moved here is counted already.
  Blocker CountDisruptions(int node, std::map<int, int64_t>& disruptions) const {
    for (const int pod : layout_.PodsOn(node)) {
      if (home_[pod] != node || !NeedsRescheduling(*pods_[pod])) continue;
      for (const int id : budget_matcher_.Matching(*pods_[pod])) {
        const Allowance& allowance = budgets_[id];
        if (++disruptions[id] <= allowance.left || pods_[pod]->eviction == Pod::Eviction::kSafe)
          continue;
        return {"NotEnoughPdb",
                absl::StrFormat("pod %s would exceed the disruption budget %s, which allows %d",
                                pods_[pod]->FullName(), allowance.name,
                                allowance.budget->disruptions_allowed)};
      }
    }
    return {};
  }

  // Largest first, by their share of `node`.
  std::vector<int> BySize(int node) const {
    const Resources& whole = nodes_[node]->allocatable;
    std::vector<int> pods = layout_.PodsOn(node);
    std::ranges::sort(pods, {}, [&](int pod) {
      return std::pair(-std::max(Utilization::Ratio(requests_[pod].cpu, whole.cpu),
                                 Utilization::Ratio(requests_[pod].memory, whole.memory)),
                       pod);
    });
    return pods;
  }

  Blocker NoRoom(int pod) {
    std::map<std::string_view, int> objections;
    for (const int node : destinations_) ++objections[layout_.Objection(pod, node)];
    const std::string why = absl::StrJoin(objections, ", ", [](std::string* out, const auto& one) {
      absl::StrAppend(out, one.first, " rules out ", Count(one.second, "node"));
    });
    return {"NoPlaceToMovePods", absl::StrCat("pod ", pods_[pod]->FullName(), " fits no other node",
                                              why.empty() ? "" : ": ", why)};
  }

  // The affinities of pods that were moved earlier must still hold.
  Blocker CheckAffinities(std::span<const int> moved) {
    const auto is_target = [&](int pod) { return layout_.IsAffinityTarget(pod); };
    if (std::ranges::none_of(moved, is_target)) return {};
    for (const int pod : moved_with_affinity_) {
      if (layout_.AffinityHolds(pod)) continue;
      return {"NoPlaceToMovePods", absl::StrCat("pod ", pods_[pod]->FullName(),
                                                " has a pod affinity that needs one of its pods")};
    }
    return {};
  }

  void Place(int pod, int node) {
    layout_.Move(pod, node);
    if (std::ranges::count(pods_[pod]->terms, false, &PodTerm::anti) > 0)
      moved_with_affinity_.push_back(pod);
  }

  // Finds the node's pods new places, or leaves everything as it was.
  Blocker Drain(int node) {
    const std::vector<int> pods = BySize(node);
    const size_t already_moved = moved_with_affinity_.size();
    for (const int pod : pods) layout_.Move(pod, Layout::kNowhere);
    std::vector<int> waiting = pods;
    std::erase_if(waiting, [&](int pod) { return !NeedsRescheduling(*pods_[pod]); });
    // A pod with an affinity goes after those that it may need.
    std::ranges::stable_partition(
        waiting, [&](int pod) { return std::ranges::all_of(pods_[pod]->terms, &PodTerm::anti); });
    Blocker blocker;
    for (const int pod : waiting) {
      const int room = layout_.FindRoom(pod, destinations_);
      if (room == Layout::kNowhere) {
        blocker = NoRoom(pod);
        break;
      }
      Place(pod, room);
    }
    if (!blocker) blocker = CheckAffinities(pods);
    if (!blocker) return {};
    moved_with_affinity_.resize(already_moved);
    for (const int pod : pods) layout_.Move(pod, node);
    return blocker;
  }

  Blocker Remove(int node) {
    PoolResult& pool = analysis_.pools.at(analysis_.nodes[node].pool);
    if (pool.totals.nodes - pool.totals.removable[scenario_] <= pool.pool.bounds.min) {
      return {"NodeGroupMinSizeReached",
              absl::StrCat("its pool's minimum size is ", pool.pool.bounds.min)};
    }
    std::map<int, int64_t> disruptions;
    if (Blocker blocker = CountDisruptions(node, disruptions)) return blocker;
    const auto index = std::ranges::find(destinations_, node) - destinations_.begin();
    const bool was_destination = std::erase(destinations_, node) > 0;
    if (Blocker blocker = Drain(node)) {
      if (was_destination) destinations_.insert(destinations_.begin() + index, node);
      return blocker;
    }
    for (const auto& [id, count] : disruptions) budgets_[id].left -= count;
    ++pool.totals.removable[scenario_];
    ++analysis_.totals.removable[scenario_];
    return {};
  }

  // Moves pods off the nodes that recommendations overfill, before any node is removed.
  void RelieveOverfilled(std::span<const int> nodes) {
    int stuck = 0;
    for (const int node : nodes) {
      const Resources& free = layout_.Free(node);
      const auto overfilled = [&] { return free.cpu < 0 || free.memory < 0; };
      if (!overfilled() || VerdictOf(node).resource.empty()) continue;
      for (const int pod : BySize(node)) {
        if (!overfilled()) break;
        if (!NeedsRescheduling(*pods_[pod]) || CheckPod(*pods_[pod]) ||
            layout_.IsAffinityTarget(pod))
          continue;
        layout_.Move(pod, Layout::kNowhere);
        const int room = layout_.FindRoom(pod, destinations_);
        if (room == Layout::kNowhere) {
          layout_.Move(pod, node);
        } else {
          Place(pod, room);
        }
      }
      stuck += overfilled() ? 1 : 0;
    }
    if (stuck == 0) return;
    analysis_.notes.push_back(absl::StrFormat(
        "With recommendations applied, %s would hold more than fits and no other node takes the "
        "excess, so the cluster would also have to add nodes.",
        Count(stuck, "node")));
  }

  const Inventory& inventory_;
  const std::vector<const Pod*>& pods_;
  const std::vector<int>& home_;
  const std::vector<Resources>& requests_;
  const Scenario scenario_;
  const absl::Time now_;
  Analysis& analysis_;
  const std::vector<const Node*> nodes_;
  Layout layout_;
  std::map<std::string_view, std::string_view> unmeasured_;  // why, by node
  std::vector<Allowance> budgets_;
  PodMatcher budget_matcher_;
  std::vector<int> destinations_;  // in order of preference
  std::vector<int> moved_with_affinity_;
};

}  // namespace

void ScaleDown(const Inventory& inventory, const Residents& residents, Scenario scenario,
               absl::Time now, Analysis& analysis) {
  Planner(inventory, residents, scenario, now, analysis).Run();
}

}  // namespace vpa::capacity
