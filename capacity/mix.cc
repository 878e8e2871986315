#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "capacity/new_node.h"
#include "capacity/simulation.h"

namespace vpa::capacity {
namespace {

// Nodes are replaced a few at a time, as Karpenter does, which also keeps the work linear.
constexpr size_t kBatch = 12;
constexpr size_t kMostTypesTried = 4;
// A smaller share of a batch's cost is not worth its evictions.
constexpr double kLeastSaving = 0.02;

// A node that a pool could start.
struct Offer {
  Node node;
  double hourly;
  const CsiNode* csi;  // null if it is not known
  Resources room;      // beside the DaemonSets
};

// Replaces nodes that are alike but for their type.
class Replacer {
 public:
  Replacer(Simulation& simulation, std::span<const InstanceType> types, const NodePool* rules,
           std::span<const int> batch)
      : layout_(simulation.layout), batch_(batch), model_(batch.front()) {
    // The node with the most DaemonSet pods stands for all.
    const auto overhead = [&](int node) {
      Resources sum;
      for (const int pod : layout_.PodsOn(node)) {
        if (!layout_.resident(pod).pod->Moves()) sum.Add(layout_.resident(pod).requests);
      }
      return sum;
    };
    model_ = std::ranges::max(batch, {}, [&](int node) { return overhead(node).pods; });
    for (const int node : batch) {
      present_hourly_ += simulation.ModelOf(node).price.hourly;
      std::ranges::copy(layout_.MovingPodsOn(node), std::back_inserter(pods_));
    }
    std::ranges::stable_sort(pods_, std::greater(), [&](int pod) {
      return DefaultCostOf(layout_.resident(pod).requests);
    });
    for (const int pod : pods_) load_.Add(layout_.resident(pod).requests);
    const Node& model = layout_.node(model_);
    const Resources daemons = overhead(model_);
    for (const InstanceType& type : types) {
      if (type.spot != model.IsSpot()) continue;
      const Node& example =
          type.example != nullptr ? *type.example : *simulation.ModelOf(model_).node;
      Offer offer = {NodeOfType(model, type), type.price.hourly,
                     FindIn(simulation.inventory.csi_nodes, example.name)};
      for (const auto& [name, set] : simulation.inventory.daemon_sets) {
        if (set.rules.Objection(offer.node).empty() && !set.rules.Objection(model).empty())
          offer.node.allocatable.Add(set.requests, -1);
      }
      offer.room = offer.node.allocatable;
      offer.room.Add(daemons, -1);
      if (IsAllowed(offer, model, rules)) offers_.push_back(std::move(offer));
    }
    std::ranges::stable_sort(offers_, {}, &Offer::hourly);
  }

  // The cheapest nodes that hold the batch's pods; nothing unless they cost less. It changes
  // nothing.
  std::optional<std::vector<Offer>> Run() {
    std::vector<const Offer*> mains;
    mains.reserve(offers_.size());
    for (const Offer& offer : offers_) mains.push_back(&offer);
    std::ranges::stable_sort(mains, {}, [&](const Offer* own) { return LeastHourly(*own); });
    mains.resize(std::min(mains.size(), kMostTypesTried));
    double hourly = present_hourly_ * (1 - kLeastSaving);
    std::optional<std::vector<Offer>> best;
    for (const Offer* main : mains) {
      if (LeastHourly(*main) >= hourly) break;
      const size_t mark = layout_.Mark();
      std::optional<std::vector<Offer>> nodes = Pack(*main);
      layout_.RollBack(mark);
      if (!nodes) continue;
      double sum = 0;
      for (const Offer& offer : *nodes) sum += offer.hourly;
      if (sum >= hourly) continue;
      hourly = sum;
      best = std::move(nodes);
    }
    return best;
  }

 private:
  // Images may be built for one architecture alone, so that stays.
  static bool IsAllowed(const Offer& offer, const Node& model, const NodePool* rules) {
    const auto holds = [&](const NodeRequirement& own) {
      const bool unknown = !model.labels.Find(own.key) && !offer.node.labels.Find(own.key);
      return unknown || own.Matches(offer.node);
    };
    return offer.room.cpu > 0 && offer.room.memory > 0 && offer.room.pods > 0 &&
           offer.node.GpuName().empty() && ArchOf(offer.node) == ArchOf(model) &&
           (rules == nullptr || std::ranges::all_of(rules->requirements, holds));
  }

  // If nodes of that type could be bought in fractions.
  double LeastHourly(const Offer& offer) const {
    return offer.hourly * std::max({Utilization::Ratio(load_.cpu, offer.room.cpu),
                                    Utilization::Ratio(load_.memory, offer.room.memory),
                                    Utilization::Ratio(load_.pods, offer.room.pods)});
  }

  bool Holds(const Offer& offer, std::span<const int> pods) const {
    Resources sum;
    std::map<std::string_view, int64_t> volumes;  // by driver
    for (const int pod : pods) {
      sum.Add(layout_.resident(pod).requests);
      for (const Volume* volume : layout_.resident(pod).volumes) {
        const int64_t* limit =
            offer.csi != nullptr ? FindIn(offer.csi->limits, volume->driver) : nullptr;
        if (limit != nullptr && ++volumes[volume->driver] > *limit) return false;
      }
    }
    return sum.ShortIn(offer.room).empty() && std::ranges::all_of(pods, [&](int pod) {
             return layout_.resident(pod).pod->rules->Objection(offer.node).empty();
           });
  }

  const Offer* CheapestFor(std::span<const int> pods) const {
    const auto found =
        std::ranges::find_if(offers_, [&](const Offer& own) { return Holds(own, pods); });
    return found != offers_.end() ? &*found : nullptr;
  }

  // Fills nodes of the `main` type, and then gives each the cheapest type that holds its pods.
  std::optional<std::vector<Offer>> Pack(const Offer& main) {
    for (const int node : batch_) layout_.SetPresence(node, Presence::kCordoned);
    for (const int pod : pods_) layout_.Move(pod, kNowhere);
    std::vector<int> waiting = pods_;
    // A pod with an affinity goes after those that it may need.
    std::ranges::stable_partition(waiting, [&](int pod) {
      return std::ranges::all_of(layout_.resident(pod).pod->terms, &PodTerm::anti);
    });
    std::vector<int> started;
    for (const int pod : waiting) {
      int node = layout_.FindRoomAmong(pod, started);
      if (node == kNowhere) {
        const Offer* offer = Holds(main, {&pod, 1}) ? &main : CheapestFor({&pod, 1});
        if (offer == nullptr) return std::nullopt;
        node = layout_.AddNode(NodeLike(offer->node, absl::StrCat("new-", layout_.node_count())),
                               model_, offer->csi);
        if (!layout_.Objection(pod, node).empty()) return std::nullopt;
        started.push_back(node);
      }
      layout_.Move(pod, node);
    }
    std::vector<Offer> nodes;
    for (const int node : started) {
      const Offer* offer = CheapestFor(layout_.MovingPodsOn(node));
      if (offer == nullptr) return std::nullopt;
      nodes.push_back(*offer);
    }
    return nodes;
  }

  Layout& layout_;
  const std::span<const int> batch_;
  int model_;
  std::vector<int> pods_;  // the largest first
  Resources load_;
  double present_hourly_ = 0;
  std::vector<Offer> offers_;  // the cheapest first
};

bool MayBeReplaced(const Simulation& simulation, int node) {
  const NodeResult& result = simulation.ModelOf(node);
  return simulation.TakesPods(node) &&
         simulation.blockers.by_node[simulation.ModelIndex(node)].empty() &&
         !simulation.layout.MovingPodsOn(node).empty() && result.node->GpuName().empty() &&
         !result.node->InstanceType().empty() && HasComparablePrice(simulation.analysis, result);
}

// `nodes` are all that the pool has left.
void ReplaceInPool(Simulation& simulation, std::span<const InstanceType> types, const Pool& pool,
                   std::span<const int> nodes, Costs& costs) {
  Cost cost = costs.after[kRightSized];
  Resources capacity;
  std::map<std::string, int64_t> counts;
  // A pod stays in its zone, so its volumes and its spread over zones are not affected.
  std::map<std::tuple<std::string_view, std::string_view, bool>, std::vector<int>> alike;
  for (const int index : nodes) {
    const Node& node = simulation.layout.node(index);
    capacity.Add(node.capacity);
    ++counts[std::string(node.InstanceType())];
    if (MayBeReplaced(simulation, index))
      alike[{node.labels.Find(kZoneLabel).value_or(""), ArchOf(node), node.IsSpot()}].push_back(
          index);
  }
  for (const auto& [key, group] : alike) {
    for (size_t first = 0; first < group.size(); first += kBatch) {
      const auto batch = std::span(group).subspan(first, std::min(kBatch, group.size() - first));
      const auto offers = Replacer(simulation, types, pool.node_pool, batch).Run();
      if (!offers || cost.nodes + std::ssize(*offers) - std::ssize(batch) < pool.bounds.min)
        continue;
      Resources after = capacity;
      for (const int node : batch) after.Add(simulation.layout.node(node).capacity, -1);
      for (const Offer& offer : *offers) after.Add(offer.node.capacity);
      if (pool.node_pool != nullptr && !pool.node_pool->Allows(after)) continue;
      capacity = after;
      for (const int node : batch) {
        cost.Add(simulation.ModelOf(node).cost(), -1);
        --counts[std::string(simulation.layout.node(node).InstanceType())];
      }
      for (const Offer& offer : *offers) {
        cost.Add(Cost::OfNode(offer.hourly));
        ++counts[std::string(offer.node.InstanceType())];
      }
      costs.mix = cost;
    }
  }
  std::erase_if(counts, [](const auto& own) { return own.second == 0; });
  if (costs.mix) costs.mix_types = std::move(counts);
}

}  // namespace

void FindCheaperMix(Simulation& simulation, Bill& bill) {
  std::map<std::string, std::vector<int>> by_pool;
  for (int node = 0; node < simulation.layout.node_count(); ++node) {
    const NodeResult& result = simulation.ModelOf(node);
    if (result.node->IsKarpenters() && simulation.layout.PresenceOf(node) != Presence::kGone)
      by_pool[result.pool].push_back(node);
  }
  const std::vector<InstanceType> types = PricedTypes(simulation.analysis);
  for (const auto& [name, nodes] : by_pool) {
    Costs& costs = bill.pools[name];
    ReplaceInPool(simulation, types, simulation.analysis.pools.at(name).pool, nodes, costs);
    if (!costs.mix) continue;
    Cost total = bill.total.mix.value_or(bill.total.after[kRightSized]);
    total.Add(costs.after[kRightSized], -1);
    total.Add(*costs.mix);
    bill.total.mix = total;
  }
}

}  // namespace vpa::capacity
