// One scenario of the analysis, and the steps that work on it. Internal to the analysis.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "capacity/analysis.h"
#include "capacity/blockers.h"
#include "capacity/drain.h"
#include "capacity/layout.h"

namespace vpa::capacity {

// A cluster whose pods have a scenario's sizes and replicas, and a place if there is one.
struct Simulation {
  // `analysis` has its nodes and pools, and must outlive this. `present` is from FindResidents.
  Simulation(const Inventory& inventory, const Analysis& analysis,
             std::span<const Resident> present, std::vector<Resident> planned, Scenario scenario,
             absl::Time now);

  // For a node of the layout: itself, or the one that it was added like.
  int ModelIndex(int node) const;
  const NodeResult& ModelOf(int node) const { return analysis.nodes[ModelIndex(node)]; }
  bool IsAdded(int node) const { return node >= std::ssize(analysis.nodes); }
  // Whether pods may go there, unless it is drained.
  bool TakesPods(int node) const;

  const Inventory& inventory;
  const Analysis& analysis;
  std::vector<Verdict> verdicts;  // by node, with their utilization
  Blockers blockers;
  Layout layout;
  std::set<std::string_view> unmeasured;  // nodes with a pod that cannot be read
  std::vector<AddedNode> added_nodes;     // in the layout's order
  std::vector<Placement> placed;          // added pods, and those of overfilled nodes
  int64_t pending = 0;                    // those that no node takes
};

// In scale_up.cc. Places the added pods, and in kRightSized those that overfill their nodes. Adds
// nodes where it must.
void ScaleUp(Simulation& simulation, Scenario scenario);

struct Removals {
  std::vector<int> drains;                    // in order
  std::vector<std::vector<Placement>> moves;  // by node
  std::vector<Blocker> stays;                 // by node; with no reason for one that goes
  Cost freed;
};

// In scale_down.cc. Finds the drains that save the most, and makes them in the layout. Blockers
// with the remedies in `waived` do not count.
Removals ScaleDown(Simulation& simulation, const std::set<std::string>& waived = {});
// The remedy for a pod that its own spread or anti-affinity holds.
std::string RelaxRemedy(const Inventory& inventory, const Pod& pod);

// In mix.cc. Once nodes are removed, replaces others by cheaper ones where Karpenter may, and
// enters those pools' costs in the bill.
void FindCheaperMix(Simulation& simulation, Bill& bill);

// In suggestions.cc. The remedies that would free the most beyond `removals`, which must have been
// rolled back.
std::vector<Suggestion> SuggestRemedies(Simulation& simulation, const Removals& removals);

}  // namespace vpa::capacity
