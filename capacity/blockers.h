// What keeps a node whatever happens to the others, by the rules of its own pool's autoscaler.
// Internal to the analysis.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capacity/analysis.h"
#include "capacity/residents.h"

namespace vpa::capacity {

// For a node that is too full. GPU nodes have a threshold of their own.
inline std::string_view ThresholdRemedy(const Node& node) {
  return node.GpuName().empty() ? "raise the cluster autoscaler's utilization threshold"
                                : "raise the cluster autoscaler's GPU utilization threshold";
}

struct Blocker {
  std::string_view reason;  // a stable code
  std::string detail;
  // What a person could do about it, as a clause; empty if nothing. Equal for one cause.
  std::string remedy;
};

struct Blockers {
  std::vector<std::vector<Blocker>> by_node;
  // Disruption budgets that allow no eviction for now, but will once their pods are healthy.
  std::vector<std::string_view> waiting_budgets;
};

// `present` are the residents as they are, and `planned` and `verdicts` are those of a scenario.
Blockers FindBlockers(const Inventory& inventory, const Analysis& analysis,
                      std::span<const Resident> present, std::span<const Resident> planned,
                      std::span<const Verdict> verdicts, absl::Time now);

// "Deployment shop/web".
std::string ShowWorkload(const Inventory& inventory, const Pod& pod);

}  // namespace vpa::capacity
