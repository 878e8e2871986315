#include "capacity/layout.h"

#include <algorithm>
#include <utility>

namespace vpa::capacity {

Layout::Layout(const Inventory& inventory, std::span<const NodeResult> nodes,
               std::vector<Resident> residents)
    : residents_(std::move(residents)),
      topology_(inventory, residents_),
      node_of_(residents_.size(), kNowhere),
      relaxed_(residents_.size()) {
  for (const NodeResult& result : nodes) {
    AddSite(*result.node, FindIn(inventory.csi_nodes, result.node->name));
    PutPresence(node_count() - 1, result.node->cordoned ? Presence::kCordoned : Presence::kUp);
  }
  for (int pod = 0; pod < pod_count(); ++pod) {
    if (!residents_[pod].added) Put(pod, residents_[pod].home);
  }
}

void Layout::AddSite(const Node& node, const CsiNode* csi) {
  sites_.push_back({&node, csi, node.allocatable});
  topology_.AddNode(node);
}

int Layout::AddNode(Node node, int like, const CsiNode* csi) {
  const int added = node_count();
  AddSite(added_nodes_.emplace_back(std::move(node)), csi);
  SetPresence(added, Presence::kUp);
  for (const int pod : PodsOn(like)) {
    if (residents_[pod].pod->Moves()) continue;
    residents_.push_back(Resident(residents_[pod]));
    residents_.back().home = added;
    topology_.AddPodLike(pod);
    node_of_.push_back(kNowhere);
    relaxed_.push_back(false);
    Move(pod_count() - 1, added);
  }
  return added;
}

std::vector<int> Layout::MovingPodsOn(int node) const {
  const Resources& whole = sites_[node].node->allocatable;
  std::vector<int> pods = PodsOn(node);
  std::erase_if(pods, [&](int pod) { return !residents_[pod].pod->Moves(); });
  std::ranges::sort(pods, {}, [&](int pod) {
    const Resources& requests = residents_[pod].requests;
    return std::pair(-std::max(Utilization::Ratio(requests.cpu, whole.cpu),
                               Utilization::Ratio(requests.memory, whole.memory)),
                     pod);
  });
  return pods;
}

void Layout::Count(int pod, int node, int change) {
  if (node == kNowhere) return;
  Site& site = sites_[node];
  const Resident& resident = residents_[pod];
  site.free.Add(resident.requests, -change);
  const auto update = [change](auto& list, auto item) {
    if (change > 0) return list.push_back(item);
    list.erase(std::ranges::find(list, item));
  };
  update(site.pods, pod);
  for (const HostPort& port : resident.pod->ports) update(site.ports, &port);
  for (const Volume* volume : resident.volumes) {
    site.volumes[volume] += change;
    if (site.volumes[volume] == 0) site.volumes.erase(volume);
  }
  topology_.Count(pod, node, change);
  if (PresenceOf(node) == Presence::kUp) Index(node);
}

void Layout::Put(int pod, int node) {
  Count(pod, std::exchange(node_of_[pod], node), -1);
  Count(pod, node, 1);
}

void Layout::PutPresence(int node, Presence presence) {
  for (const int pod : PodsOn(node)) topology_.Count(pod, node, -1);
  topology_.SetPresence(node, presence);
  for (const int pod : PodsOn(node)) topology_.Count(pod, node, 1);
  Index(node);
}

void Layout::Move(int pod, int node) {
  journal_.push_back({pod, node_of_[pod]});
  Put(pod, node);
}

void Layout::SetPresence(int node, Presence presence) {
  journal_.push_back({kNowhere, node, PresenceOf(node)});
  PutPresence(node, presence);
}

void Layout::RollBack(size_t mark) {
  for (; journal_.size() > mark; journal_.pop_back()) {
    const auto [pod, node, presence] = journal_.back();
    if (pod == kNowhere) {
      PutPresence(node, presence);
    } else {
      Put(pod, node);
    }
  }
}

RoomIndex::Room Layout::RoomOn(int node) const {
  const Site& site = sites_[node];
  // A pod that asks for none of a resource fits however short that is.
  const RoomIndex::Room room = {std::max<int64_t>(site.free.cpu, 0),
                                std::max<int64_t>(site.free.memory, 0)};
  const bool open = PresenceOf(node) == Presence::kUp && site.free.pods > 0;
  return open ? room : RoomIndex::Room();
}

void Layout::Index(int node) {
  if (const int place = sites_[node].place; place != kNowhere) room_.Set(place, RoomOn(node));
}

void Layout::SetDestinations(std::vector<int> nodes) {
  for (const int node : destinations_) sites_[node].place = kNowhere;
  destinations_ = std::move(nodes);
  room_ = RoomIndex(destinations_.size());
  failures_.clear();
  for (int place = 0; place < std::ssize(destinations_); ++place) {
    sites_[destinations_[place]].place = place;
    Index(destinations_[place]);
  }
}

int Layout::FindRoom(int pod) {
  // With a pod of one group on every node, each would search the whole cluster in vain.
  constexpr int kFullSearches = 20;
  constexpr int kShortSearch = 100;
  const int group = topology_.GroupOf(pod);
  int left = group != kNowhere && failures_[group] >= kFullSearches ? kShortSearch : node_count();
  const Resources& wanted = residents_[pod].requests;
  int found = kNowhere;
  room_.Offer({wanted.cpu, wanted.memory}, [&](size_t place) {
    if (Objection(pod, destinations_[place]).empty()) found = destinations_[place];
    return found != kNowhere || --left == 0;
  });
  if (found == kNowhere) ++failures_[group];
  return found;
}

int Layout::FindRoomAmong(int pod, std::span<const int> nodes) {
  const auto found = std::ranges::find_if(nodes, [&](int node) {
    return residents_[pod].requests.ShortIn(Free(node)).empty() && Objection(pod, node).empty();
  });
  return found != nodes.end() ? *found : kNowhere;
}

std::string_view Layout::RulesObjection(const NodeRules& rules, int node) {
  std::vector<uint8_t>& verdicts = verdicts_[&rules];
  verdicts.resize(sites_.size());
  if (verdicts[node] == 0) {
    const std::string_view objection = rules.Objection(*sites_[node].node);
    const auto index = std::ranges::find(objections_, objection) - objections_.begin();
    if (index == std::ssize(objections_)) objections_.push_back(objection);
    verdicts[node] = static_cast<uint8_t>(index + 1);
  }
  return objections_[verdicts[node] - 1];
}

std::string_view Layout::StorageObjection(const Resident& resident, int node) {
  for (const Volume* volume : resident.volumes) {
    // Taints are no concern of a volume's.
    if (RulesObjection(*volume->rules, node) == "node affinity") return "volume node affinity";
  }
  const Site& site = sites_[node];
  if (site.csi == nullptr) return {};
  for (const std::string& driver : resident.pod->drivers) {
    if (!site.csi->limits.contains(driver)) return "CSI driver";
  }
  for (const Volume* volume : resident.volumes) {
    if (site.volumes.contains(volume)) continue;
    const int64_t* limit = FindIn(site.csi->limits, volume->driver);
    if (limit == nullptr && volume->needs_driver) return "CSI driver";
    if (limit == nullptr) continue;
    const auto attached = std::ranges::count_if(
        site.volumes, [&](const auto& own) { return own.first->driver == volume->driver; });
    const auto more = std::ranges::count_if(resident.volumes, [&](const Volume* own) {
      return own->driver == volume->driver && !site.volumes.contains(own);
    });
    if (attached + more > *limit) return "attach limit";
  }
  return {};
}

std::string_view Layout::Objection(int pod, int node) {
  const Resident& resident = residents_[pod];
  const Site& site = sites_[node];
  if (const auto rule = RulesObjection(*resident.pod->rules, node); !rule.empty()) return rule;
  if (const auto lack = resident.requests.ShortIn(site.free); !lack.empty()) return lack;
  for (const HostPort& port : resident.pod->ports) {
    for (const HostPort* taken : site.ports) {
      if (port.Clashes(*taken)) return "host port";
    }
  }
  if (const auto storage = StorageObjection(resident, node); !storage.empty()) return storage;
  return topology_.Objection(pod, node, relaxed_[pod]);
}

}  // namespace vpa::capacity
