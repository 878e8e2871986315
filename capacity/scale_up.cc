#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "capacity/new_node.h"
#include "capacity/room_index.h"
#include "capacity/simulation.h"
#include "capacity/utilization.h"

namespace vpa::capacity {
namespace {

// Kubernetes supports no more in a whole cluster.
constexpr size_t kMostAddedNodes = 5'000;

class Placer {
 public:
  explicit Placer(Simulation& simulation) : simulation_(simulation), layout_(simulation.layout) {
    // Pods go to nodes that stay anyway, and then to the fullest.
    std::vector<int> nodes;
    for (int node = 0; node < layout_.node_count(); ++node) {
      if (simulation_.TakesPods(node)) nodes.push_back(node);
    }
    std::ranges::sort(nodes, std::greater(), [&](int node) {
      return std::tuple(!simulation_.blockers.by_node[node].empty(),
                        simulation_.verdicts[node].value, node);
    });
    FindModels(nodes);
    for (const NodeResult& result : simulation_.analysis.nodes) Grow(result);
    layout_.SetDestinations(std::move(nodes));
  }

  // Those that grow go first, as they are made anew in any case.
  void Relieve(int node) {
    const auto overfilled = [&] {
      return layout_.Free(node).cpu < 0 || layout_.Free(node).memory < 0;
    };
    if (!overfilled() || simulation_.verdicts[node].resource.empty()) return;
    std::vector<int> pods = layout_.MovingPodsOn(node);
    std::ranges::stable_partition(pods, [&](int pod) { return layout_.resident(pod).grows; });
    for (const int pod : pods) {
      const Resident& resident = layout_.resident(pod);
      if (!overfilled()) return;
      if (!resident.unmodelled.empty() || resident.pod->owner_kind.empty()) continue;
      layout_.Move(pod, kNowhere);
      if (!Place(pod)) layout_.Move(pod, node);
    }
    simulation_.pending += overfilled() ? 1 : 0;
  }

  void AddReplica(int pod) {
    if (!Place(pod)) {
      ++simulation_.pending;
    } else if (const int node = layout_.NodeOf(pod);
               !simulation_.IsAdded(node) && layout_.resident(pod).home != kNowhere) {
      simulation_.verdicts[node].utilization.requested.Add(layout_.resident(pod).requests);
      Judge(simulation_.ModelOf(node), simulation_.analysis, simulation_.verdicts[node]);
    }
  }

 private:
  // One node for each pool, zone and type, the cheapest first.
  void FindModels(std::span<const int> nodes) {
    std::set<std::array<std::string_view, 3>> seen;
    for (const int node : nodes) {
      const NodeResult& result = simulation_.ModelOf(node);
      const std::string_view zone = result.node->labels.Find(kZoneLabel).value_or("");
      if (seen.insert({result.pool, zone, result.node->InstanceType()}).second)
        models_.push_back(node);
    }
    std::ranges::stable_sort(models_, {},
                             [&](int node) { return simulation_.ModelOf(node).price.hourly; });
  }

  void Grow(const NodeResult& like) {
    ++sizes_[like.pool].first;
    sizes_[like.pool].second.Add(like.node->capacity);
  }

  bool MayGrow(const NodeResult& like) {
    if (like.pool.empty() || simulation_.added_nodes.size() >= kMostAddedNodes) return false;
    const Pool& pool = simulation_.analysis.pools.at(like.pool).pool;
    auto [nodes, capacity] = sizes_[like.pool];
    capacity.Add(like.node->capacity);
    return pool.scaling != Pool::Scaling::kFixed &&
           (pool.bounds.max == 0 || nodes < pool.bounds.max) &&
           (pool.node_pool == nullptr || pool.node_pool->Allows(capacity));
  }

  // Returns the node that it added for the pod, or kNowhere.
  int AddNodeFor(int pod, int model) {
    const NodeResult& result = simulation_.ModelOf(model);
    const Resident& resident = layout_.resident(pod);
    if (!simulation_.TakesPods(model) || !MayGrow(result) ||
        !resident.requests.ShortIn(result.node->allocatable).empty() ||
        !resident.pod->rules->Objection(*result.node).empty()) {
      return kNowhere;
    }
    const size_t mark = layout_.Mark();
    const std::string name = absl::StrCat("new-node-", added_ + 1);
    const int node = layout_.AddNode(NodeLike(*result.node, name), model,
                                     FindIn(simulation_.inventory.csi_nodes, result.node->name));
    simulation_.added_nodes.push_back({name, model});
    if (!layout_.Objection(pod, node).empty()) {
      layout_.RollBack(mark);
      return kNowhere;
    }
    Grow(result);
    ++added_;
    return node;
  }

  int FindRoomOnAdded(int pod) {
    const Resources& wanted = layout_.resident(pod).requests;
    int found = kNowhere;
    added_room_.Offer({wanted.cpu, wanted.memory}, [&](size_t place) {
      const int node = first_added_ + static_cast<int>(place);
      if (layout_.Objection(pod, node).empty()) found = node;
      return found != kNowhere;
    });
    return found;
  }

  bool Place(int pod) {
    int node = layout_.FindRoom(pod);
    if (node == kNowhere) node = FindRoomOnAdded(pod);
    const std::string workload = simulation_.inventory.WorkloadOf(*layout_.resident(pod).pod);
    if (node == kNowhere && !unplaceable_.contains(workload)) {
      if (const int home = layout_.resident(pod).home; home != kNowhere)
        node = AddNodeFor(pod, home);
      for (size_t i = 0; i < models_.size() && node == kNowhere; ++i)
        node = AddNodeFor(pod, models_[i]);
      if (node == kNowhere) unplaceable_.insert(workload);
    }
    if (node == kNowhere) return false;
    layout_.Move(pod, node);
    if (node >= first_added_) added_room_.Set(node - first_added_, layout_.RoomOn(node));
    simulation_.placed.push_back({pod, node});
    return true;
  }

  Simulation& simulation_;
  Layout& layout_;
  std::vector<int> models_;
  const int first_added_ = layout_.node_count();
  int added_ = 0;                          // without the nodes that were rolled back
  RoomIndex added_room_{kMostAddedNodes};  // by node, from first_added_
  std::map<std::string, std::pair<int64_t, Resources>> sizes_;  // by pool: nodes and capacity
  absl::flat_hash_set<std::string> unplaceable_;  // workloads that no new node would take
};

}  // namespace

void ScaleUp(Simulation& simulation, Scenario scenario) {
  const int nodes = simulation.layout.node_count();
  const int pods = simulation.layout.pod_count();
  Placer placer(simulation);
  for (int node = 0; node < nodes && scenario == kRightSized; ++node) placer.Relieve(node);
  for (int pod = 0; pod < pods; ++pod) {
    if (simulation.layout.resident(pod).added) placer.AddReplica(pod);
  }
}

}  // namespace vpa::capacity
