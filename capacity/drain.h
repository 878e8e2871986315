// Empties one node. Internal to the analysis.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "capacity/layout.h"

namespace vpa::capacity {

struct Placement {
  int pod;
  int node;
};

struct Drained {
  bool ok() const { return stuck == kNowhere; }

  std::vector<Placement> moves;  // in order
  int stuck = kNowhere;          // a pod that has no place
  // If it is to be explained: how many destinations each rule excludes, of the first few hundred.
  std::map<std::string_view, int> objections;
  bool sampled = false;  // there were more
};

// Cordons `node`, moves its pods to the layout's destinations and deletes it, or else leaves
// everything as it was. The moves hold whether the pods leave together or, as a disruption budget
// may demand, one by one.
Drained Drain(Layout& layout, int node, bool explain);

}  // namespace vpa::capacity
