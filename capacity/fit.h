// How much room a pod could get: on the nodes that it may run on, and under its LimitRanges.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/time/time.h"
#include "capacity/inventory.h"

namespace vpa::capacity {

// What an otherwise empty node has left for one pod.
struct Space {
  std::string name;  // "node a", or "the template of pool b"
  int64_t cpu = 0;
  int64_t memory = 0;
};

// Has the nodes as they were when it was made. The inventory may change, but must outlive it.
class Fit {
 public:
  Fit(const Inventory& inventory, absl::Time now);

  // Of the workload with this WorkloadKey. May be null.
  const Pod* NewestPendingPod(std::string_view workload) const;
  // The spaces that no other beats in both resources. Empty if the pod may run nowhere.
  const std::vector<Space>& SpacesFor(const Pod& pod);
  // The tightest maxima of the namespace.
  LimitRange LimitsOf(std::string_view ns) const;
  // Whether those two give every pod what `other`'s do.
  bool HasSameRoomAs(const Fit& other) const;

 private:
  struct Candidate {
    friend bool operator==(const Candidate&, const Candidate&) = default;

    std::string name;
    Node node;
    Resources daemons;
  };

  void AddTemplates();

  const Inventory& inventory_;
  const decltype(Inventory::daemon_sets) daemon_sets_;
  std::vector<Candidate> candidates_;                             // by name
  absl::flat_hash_map<std::string, std::string> newest_pending_;  // names, by workload
  absl::flat_hash_map<std::string, LimitRange> limits_;
  // By rules, the DaemonSet if it is one's pod, and devices.
  absl::node_hash_map<std::tuple<std::shared_ptr<const NodeRules>, std::string, std::string>,
                      std::vector<Space>>
      spaces_;
};

// Whether `pod` was made after `other`, which may be null.
inline bool IsNewer(const Pod& pod, const Pod* other) {
  return other == nullptr ||
         std::tie(other->created, other->name) < std::tie(pod.created, pod.name);
}

}  // namespace vpa::capacity
