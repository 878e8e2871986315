// Simulates removing nodes one by one and rescheduling their pods. Internal to the analysis.
#pragma once

#include <array>
#include <vector>

#include "capacity/analysis.h"

namespace vpa::capacity {

// The pods that take up room.
struct Residents {
  std::vector<const Pod*> pods;
  std::vector<int> home;  // an index into Analysis::nodes
  std::array<std::vector<Resources>, 2> requests;
};

// Completes the verdicts of one scenario, which have their utilization already.
void ScaleDown(const Inventory& inventory, const Residents& residents, Scenario scenario,
               absl::Time now, Analysis& analysis);

}  // namespace vpa::capacity
