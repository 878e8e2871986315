// Claims, volumes and attach limits.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "capacity/rules.h"
#include "kube/value.h"

namespace vpa::capacity {

struct Claim {
  static Claim Read(kube::Value object);

  std::string volume;  // empty until it is bound
};

// A PersistentVolume.
struct Volume {
  static Volume Read(kube::Value object);

  std::shared_ptr<const NodeRules> rules;  // never null; an Inventory shares equal ones
  std::string driver;                      // whose attach limit it counts against, if any
  bool needs_driver = false;               // a node without that cannot mount it
  bool one_node = false;                   // it can be mounted on one node at a time
  bool on_unknown_node = false;            // a hostPath that no affinity ties to its node
};

struct CsiNode {
  static CsiNode Read(kube::Value object);

  // The most volumes of each driver that the node has.
  std::map<std::string, int64_t, std::less<>> limits;
};

}  // namespace vpa::capacity
