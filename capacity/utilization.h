// How full nodes are, as the cluster autoscaler measures it. Internal to the analysis.
#pragma once

#include <span>
#include <vector>

#include "capacity/analysis.h"
#include "capacity/residents.h"

namespace vpa::capacity {

// By node, with nothing but the utilization filled in. The added residents do not count.
std::vector<Verdict> MeasureNodes(const Analysis& analysis, std::span<const Resident> residents);
// Compares a verdict's utilization with the threshold.
void Judge(const NodeResult& result, const Analysis& analysis, Verdict& verdict);

// Gives advice to the nodes that only memory keeps above the autoscaler's threshold today.
void AdviseOnMemory(std::span<const Resident> right_sized, Analysis& analysis);

}  // namespace vpa::capacity
