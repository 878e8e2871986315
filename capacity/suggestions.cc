#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "capacity/simulation.h"

namespace vpa::capacity {
namespace {

using Remedies = std::set<std::string>;

// Each trial repeats the search, so a large cluster gets fewer.
constexpr int kEffort = 200'000;
constexpr int kMostTrials = 8;
constexpr size_t kMostTogether = 3;

// What would let a node go; nothing if no few changes would.
Remedies RemediesFor(const Simulation& simulation, const Removals& removals, size_t node) {
  Remedies remedies = {removals.stays[node].remedy};
  for (const Blocker& blocker : simulation.blockers.by_node[node]) remedies.insert(blocker.remedy);
  return remedies.contains("") || remedies.size() > kMostTogether ? Remedies() : remedies;
}

Removals ScaleDownWith(Simulation& simulation, const Remedies& remedies) {
  Layout& layout = simulation.layout;
  const int pods = layout.pod_count();
  for (int pod = 0; pod < pods; ++pod) {
    layout.Relax(
        pod, layout.DependsOnOthers(pod) &&
                 remedies.contains(RelaxRemedy(simulation.inventory, *layout.resident(pod).pod)));
  }
  const size_t mark = layout.Mark();
  Removals removals = ScaleDown(simulation, remedies);
  layout.RollBack(mark);
  for (int pod = 0; pod < pods; ++pod) layout.Relax(pod, false);
  return removals;
}

std::string Describe(const Simulation& simulation, const Remedies& remedies, const Removals& then) {
  std::map<std::string_view, double> fullest;  // by the remedy that raises their threshold
  for (const int node : then.drains) {
    const Verdict& verdict = simulation.verdicts[node];
    if (verdict.under_threshold) continue;
    double& most = fullest[ThresholdRemedy(*simulation.ModelOf(node).node)];
    most = std::max(most, verdict.value);
  }
  std::string text =
      absl::StrJoin(remedies, ", and ", [&](std::string* out, const std::string& own) {
        *out += own;
        if (const auto most = fullest.find(own); most != fullest.end())
          absl::StrAppendFormat(out, " to %.2f", std::ceil(most->second * 100 - 1e-9) / 100);
      });
  text[0] = absl::ascii_toupper(text[0]);
  return text + ".";
}

}  // namespace

std::vector<Suggestion> SuggestRemedies(Simulation& simulation, const Removals& removals) {
  struct Held {
    double hourly = 0;
    std::set<int> nodes;
  };
  std::map<Remedies, Held> held;
  for (int node = 0; node < std::ssize(removals.stays); ++node) {
    Held& own = held[RemediesFor(simulation, removals, node)];
    // A node that is nearly empty is the likeliest to find room for its pods.
    own.hourly +=
        simulation.ModelOf(node).price.hourly * std::max(1 - simulation.verdicts[node].value, 0.05);
    own.nodes.insert(node);
  }
  held.erase(Remedies());
  std::vector<std::pair<Remedies, Held>> ranked(held.begin(), held.end());
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& own) { return own.second.hourly; });
  const int size = simulation.layout.pod_count() + simulation.layout.node_count();
  ranked.resize(std::min<size_t>(ranked.size(), std::clamp(kEffort / (size + 1), 1, kMostTrials)));

  std::vector<Suggestion> suggestions;
  for (const auto& [remedies, own] : ranked) {
    const Removals then = ScaleDownWith(simulation, remedies);
    Cost frees = then.freed;
    frees.Add(removals.freed, -1);
    // A gain elsewhere is only the luck of the search.
    const bool helps =
        std::ranges::any_of(then.drains, [&](int node) { return own.nodes.contains(node); });
    if (helps && (frees.monthly >= 0.01 || (frees.monthly > -0.01 && frees.nodes > 0)))
      suggestions.push_back({Describe(simulation, remedies, then), frees});
  }
  return suggestions;
}

}  // namespace vpa::capacity
