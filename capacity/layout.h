// Where pods are, and where else the scheduler would allow them. Internal to the analysis.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "capacity/residents.h"
#include "capacity/room_index.h"
#include "capacity/topology.h"

namespace vpa::capacity {

// Nodes go by their indexes in Analysis::nodes, and pods by theirs among the residents. Those that
// are added come after them.
class Layout {
 public:
  // Each resident is at home, but for the added ones. `inventory` must outlive this.
  Layout(const Inventory& inventory, std::span<const NodeResult> nodes,
         std::vector<Resident> residents);

  int node_count() const { return static_cast<int>(sites_.size()); }
  int pod_count() const { return static_cast<int>(residents_.size()); }
  const Node& node(int node) const { return *sites_[node].node; }
  const Resident& resident(int pod) const { return residents_[pod]; }
  int NodeOf(int pod) const { return node_of_[pod]; }
  const std::vector<int>& PodsOn(int node) const { return sites_[node].pods; }
  const Resources& Free(int node) const { return sites_[node].free; }
  // What a RoomIndex should hold for `node`.
  RoomIndex::Room RoomOn(int node) const;
  Presence PresenceOf(int node) const { return topology_.PresenceOf(node); }
  // The pods on `node` that move, the largest for its size first.
  std::vector<int> MovingPodsOn(int node) const;

  // Unchecked. `node` may be kNowhere.
  void Move(int pod, int node);
  void SetPresence(int node, Presence presence);
  // A node with the DaemonSet pods of `like`. `csi` may be null. Rolling back leaves it kGone.
  int AddNode(Node node, int like, const CsiNode* csi);
  // For undoing the three above.
  size_t Mark() const { return journal_.size(); }
  void RollBack(size_t mark);

  // The nodes that FindRoom may choose while they are up, in order of preference.
  void SetDestinations(std::vector<int> nodes);
  const std::vector<int>& destinations() const { return destinations_; }
  // The first that would take a pod that is nowhere, or kNowhere.
  int FindRoom(int pod);
  int FindRoomAmong(int pod, std::span<const int> nodes);
  // What keeps a pod that is nowhere off `node`: a resource's name or a rule. Empty if nothing.
  std::string_view Objection(int pod, int node);
  // Whether its place depends on pods of other nodes.
  bool DependsOnOthers(int pod) const { return topology_.Constrains(pod); }
  // Has Objection pass over the pod's own spreads and anti-affinities.
  void Relax(int pod, bool relaxed) { relaxed_[pod] = relaxed; }

 private:
  struct Site {
    const Node* node;
    const CsiNode* csi;  // null if it is not known
    Resources free;
    std::vector<int> pods;
    std::vector<const HostPort*> ports;
    absl::flat_hash_map<const Volume*, int> volumes;  // how many pods have each
    int place = kNowhere;                             // among the destinations
  };
  // How to undo a change: `pod` was on `node`, or with no pod, `node` had `presence`.
  struct Undo {
    int pod;
    int node;
    Presence presence = Presence::kUp;
  };

  void AddSite(const Node& node, const CsiNode* csi);
  void Count(int pod, int node, int change);
  void Put(int pod, int node);
  void PutPresence(int node, Presence presence);
  void Index(int node);
  std::string_view RulesObjection(const NodeRules& rules, int node);
  std::string_view StorageObjection(const Resident& resident, int node);

  std::vector<Resident> residents_;
  Topology topology_;
  std::vector<Site> sites_;
  std::deque<Node> added_nodes_;
  std::vector<int> node_of_;
  std::vector<bool> relaxed_;
  std::vector<Undo> journal_;
  std::vector<int> destinations_;
  RoomIndex room_;
  absl::flat_hash_map<int, int> failures_;  // of FindRoom among these, by Topology::GroupOf
  // By node, filled in on demand: 0 unknown, else an index into objections_, plus one.
  absl::flat_hash_map<const NodeRules*, std::vector<uint8_t>> verdicts_;
  std::vector<std::string_view> objections_;
};

}  // namespace vpa::capacity
