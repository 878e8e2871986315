// Counts pods by topology domain, and judges pod affinity and topology spread by those counts as
// kube-scheduler does. Internal to the analysis.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "capacity/pod_matcher.h"
#include "capacity/residents.h"

namespace vpa::capacity {

// A cordoned node takes no pod, but is still a domain that a spread counts.
enum class Presence : uint8_t { kUp, kCordoned, kGone };

// Pods and nodes go by the order in which they were added.
class Topology {
 public:
  // It has no nodes yet. The residents' pods must outlive it.
  Topology(const Inventory& inventory, std::span<const Resident> residents);

  // It is kGone at first.
  void AddNode(const Node& node);
  void AddPodLike(int pod) { links_.push_back(links_[pod]); }
  // Only while none of its pods is counted.
  void SetPresence(int node, Presence presence);
  Presence PresenceOf(int node) const { return presence_[node]; }
  // `change` is 1 or -1.
  void Count(int pod, int node, int change);

  // The rule that keeps a pod, which is not counted, off `node`; empty if none does. A `relaxed`
  // pod has no spread or anti-affinity of its own.
  std::string_view Objection(int pod, int node, bool relaxed);
  // Whether any rule could keep it off a node.
  bool Constrains(int pod) const;
  // Equal for pods that keep apart from each other; kNowhere for one that keeps apart from none.
  int GroupOf(int pod) const {
    const Links& links = links_[pod];
    if (!links.spreads.empty()) return links.spreads.front();
    return links.avoids.empty() ? kNowhere : links.avoids.front();
  }

 private:
  using Counts = absl::flat_hash_map<int, int>;  // by domain; none is 0

  struct Key {
    std::string_view label;
    absl::flat_hash_map<std::string, int> ids;  // by the label's value
    std::vector<int> domains;                   // by node; kNowhere without the label
  };
  // The nodes that a spread counts.
  struct Scope {
    const Pod* pod;
    const Spread* spread;
    int key;
    bool admits_cordoned;
    std::vector<bool> admits;  // by node
    std::vector<int> nodes;    // by domain
    int domains = 0;           // that have nodes
  };
  // The pods that match every one of `terms`.
  struct Tally {
    absl::InlinedVector<const PodTerm*, 1> terms;
    int key;
    int scope = kNowhere;
    Counts matches;
    Counts avoiders;        // the pods that have it as an anti-affinity
    int fewest = kNowhere;  // in any domain, while each has some; kNowhere if that is out of date
  };
  struct Links {
    const Pod* pod;
    Ids counted_by;
    Ids avoids;
    Ids needs;
    Ids spreads;  // as in the pod
  };
  class Builder;

  bool Includes(const Scope& scope, int node) const;
  int DomainOf(const Tally& tally, int node) const { return keys_[tally.key].domains[node]; }
  bool MeetsAntiAffinity(const Links& links, int node, bool relaxed) const;
  bool MeetsAffinity(const Links& links, int node) const;
  bool MeetsSpread(const Links& links, size_t index, int node);

  std::vector<Key> keys_;
  std::vector<Scope> scopes_;
  std::vector<Tally> tallies_;
  std::vector<Links> links_;        // by pod
  std::vector<Presence> presence_;  // by node
};

}  // namespace vpa::capacity
