#include "capacity/drain.h"

#include <algorithm>
#include <utility>

namespace vpa::capacity {
namespace {

constexpr int kMostExplained = 500;

void Evacuate(Layout& layout, int node) {
  while (!layout.PodsOn(node).empty()) layout.Move(layout.PodsOn(node).back(), kNowhere);
}

void Explain(Layout& layout, Drained& drained) {
  layout.Move(drained.stuck, kNowhere);
  int seen = 0;
  for (const int node : layout.destinations()) {
    if (layout.PresenceOf(node) != Presence::kUp) continue;
    drained.sampled = ++seen > kMostExplained;
    if (drained.sampled) return;
    const std::string_view objection = layout.Objection(drained.stuck, node);
    if (!objection.empty()) ++drained.objections[objection];
  }
}

// A pod whose place depends on others is tried again once they have moved.
Drained PlaceAll(Layout& layout, std::vector<int> waiting) {
  Drained drained;
  for (size_t before = 0; waiting.size() != before;) {
    before = waiting.size();
    for (const int pod : std::exchange(waiting, {})) {
      const size_t mark = layout.Mark();
      layout.Move(pod, kNowhere);
      if (const int room = layout.FindRoom(pod); room != kNowhere) {
        layout.Move(pod, room);
        drained.moves.push_back({pod, room});
        continue;
      }
      layout.RollBack(mark);
      if (!layout.DependsOnOthers(pod)) return {.stuck = pod};
      waiting.push_back(pod);
    }
  }
  if (!waiting.empty()) drained.stuck = waiting.front();
  return drained;
}

// Returns the first pod that may not make its move, or kNowhere.
int Replay(Layout& layout, const std::vector<Placement>& moves) {
  for (const auto [pod, node] : moves) {
    layout.Move(pod, kNowhere);
    if (!layout.Objection(pod, node).empty()) return pod;
    layout.Move(pod, node);
  }
  return kNowhere;
}

}  // namespace

Drained Drain(Layout& layout, int node, bool explain) {
  const size_t start = layout.Mark();
  const std::vector<int> pods = layout.MovingPodsOn(node);
  const bool order_matters =
      layout.PodsOn(node).size() > 1 &&
      std::ranges::any_of(pods, [&](int pod) { return layout.DependsOnOthers(pod); });
  layout.SetPresence(node, Presence::kCordoned);
  const size_t cordoned = layout.Mark();
  Drained drained;
  // Moves are found for one way of leaving, and checked for the other.
  for (const bool together : {true, false}) {
    layout.RollBack(cordoned);
    if (together) Evacuate(layout, node);
    drained = PlaceAll(layout, pods);
    if (!drained.ok() || !order_matters) break;
    layout.RollBack(cordoned);
    if (!together) Evacuate(layout, node);
    drained.stuck = Replay(layout, drained.moves);
    if (drained.ok()) break;
  }
  if (drained.ok()) {
    Evacuate(layout, node);
    layout.SetPresence(node, Presence::kGone);
    return drained;
  }
  if (explain) Explain(layout, drained);
  layout.RollBack(start);
  drained.moves.clear();
  return drained;
}

}  // namespace vpa::capacity
