#include "capacity/simulation.h"

#include <utility>

#include "capacity/utilization.h"

namespace vpa::capacity {

Simulation::Simulation(const Inventory& inventory, const Analysis& analysis,
                       std::span<const Resident> present, std::vector<Resident> planned,
                       Scenario scenario, absl::Time now)
    : inventory(inventory),
      analysis(analysis),
      verdicts(MeasureNodes(analysis, planned)),
      blockers(FindBlockers(inventory, analysis, present, planned, verdicts, now)),
      layout(inventory, analysis.nodes, std::move(planned)) {
  for (const Unreadable& object : inventory.unreadable) unmeasured.insert(object.node);
  ScaleUp(*this, scenario);
}

int Simulation::ModelIndex(int node) const {
  return IsAdded(node) ? added_nodes[node - analysis.nodes.size()].like : node;
}

bool Simulation::TakesPods(int node) const {
  const NodeResult& result = ModelOf(node);
  return layout.PresenceOf(node) == Presence::kUp && result.state == NodeState::kReady &&
         !unmeasured.contains(result.node->name);
}

}  // namespace vpa::capacity
