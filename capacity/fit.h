// How much room a pod could get: on the nodes that it may run on, and under its LimitRanges.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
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

// A view of an inventory, which must not change meanwhile.
class Fit {
 public:
  Fit(const Inventory& inventory, absl::Time now);

  // The newest pod of the workload with this WorkloadKey, even a pending one. May be null.
  const Pod* NewestPod(std::string_view workload) const;
  // The spaces that no other beats in both resources. Empty if the pod may run nowhere.
  const std::vector<Space>& SpacesFor(const Pod& pod);
  // The tightest maxima of the namespace.
  LimitRange LimitsOf(std::string_view ns) const;

 private:
  struct Candidate {
    std::string name;
    Node node;
    Resources daemons;
  };

  void AddTemplates();

  const Inventory& inventory_;
  std::vector<Candidate> candidates_;  // by name
  absl::flat_hash_map<std::string, const Pod*> newest_;
  absl::flat_hash_map<std::string, LimitRange> limits_;
  absl::node_hash_map<std::string, std::vector<Space>> spaces_;
};

}  // namespace vpa::capacity
