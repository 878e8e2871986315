// The pods that take up room. Internal to the analysis.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "capacity/analysis.h"

namespace vpa::capacity {

inline constexpr int kNowhere = -1;

struct Resident {
  const Pod* pod;
  int home;  // an index into Analysis::nodes; kNowhere for a pod that waits for a node
  Resources requests;
  // It is on no node yet: it waits for one, or is a replica like `pod` that an HPA is to add.
  bool added = false;
  bool grows = false;
  absl::InlinedVector<const Volume*, 1> volumes;
  // A constraint that placing it would not check; empty if there is none.
  std::string unmodelled;
};

// The pods that are unschedulable, and those on the nodes of `analysis`, by node and name. Those on
// other nodes go into its notes.
std::vector<Resident> FindResidents(const Inventory& inventory, absl::Time now, Analysis& analysis);

// Those of one scenario.
struct Population {
  std::vector<Resident> residents;
  int64_t resized_pods = 0;
  // Workloads whose HPA changes their number: at the daily peak, and at the present load.
  int64_t at_peak = 0;
  int64_t at_present_load = 0;
};

// Gives `present` the replicas of their HPAs, and in kRightSized the requests of `sizes`.
Population Resize(const Inventory& inventory, const std::vector<Resident>& present,
                  const Sizes& sizes, Scenario scenario);

}  // namespace vpa::capacity
