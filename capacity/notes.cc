#include "capacity/notes.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace vpa::capacity {
namespace {

using Notes = std::vector<std::string>;

void NoteUnreadable(const Inventory& inventory, Notes& notes) {
  constexpr std::ptrdiff_t kShown = 10;
  const std::vector<Unreadable>& unreadable = inventory.unreadable;
  for (std::ptrdiff_t i = 0; i < std::min(std::ssize(unreadable), kShown); ++i) {
    notes.push_back(unreadable[i].problem + ".");
  }
  if (std::ssize(unreadable) > kShown)
    notes.push_back(Count(std::ssize(unreadable) - kShown, "more object") + " cannot be read.");
}

void NotePools(const Inventory& inventory, const Analysis& analysis, Notes& notes) {
  int64_t unbounded = 0;
  bool karpenter = false;
  for (const auto& [name, result] : analysis.pools) {
    karpenter |= result.pool.karpenter;
    unbounded += result.pool.scaling == Pool::Scaling::kUnknown && !result.pool.karpenter ? 1 : 0;
  }
  if (unbounded > 0) {
    notes.push_back(
        absl::StrCat("The cluster gives no bounds for ", Count(unbounded, "pool"),
                     ". Such a pool is taken to be autoscaled down to 0, unless it is given "
                     "--pool-min."));
  }
  if (karpenter && !inventory.Has(Kind::kNodePool))
    notes.emplace_back("No NodePools were given, so Karpenter's are taken to have its defaults.");
  for (const auto& [name, min] : analysis.options.pool_minima) {
    if (analysis.pools.contains(name)) continue;
    notes.push_back(absl::StrCat("--pool-min names ", name, ", which is not a pool."));
  }
  const auto spread_nodes = std::ranges::count_if(analysis.nodes, [](const NodeResult& result) {
    const Verdict& verdict = result.verdicts[kRightSized];
    return result.node->IsKarpenters() && verdict.removable() &&
           std::ranges::any_of(verdict.moves,
                               [](const Move& move) { return move.pod->prefers_spread; });
  });
  if (spread_nodes > 0) {
    notes.push_back(absl::StrCat(
        "Pods on ", Count(spread_nodes, "node"),
        " that could go prefer to be spread. Karpenter may keep a node for that, unless its "
        "preference policy is Ignore."));
  }
}

void NoteMissingKinds(const Inventory& inventory, Notes& notes) {
  if (!inventory.Has(Kind::kBudget))
    notes.emplace_back("No PodDisruptionBudgets were given, so none was checked.");
  if (!inventory.Has(Kind::kReplicaSet))
    notes.emplace_back("No ReplicaSets were given, so each pod's is taken to exist.");
  if (std::ranges::all_of(inventory.pods,
                          [](const auto& own) { return own.second.claims.empty(); }))
    return;
  if (!inventory.Has(Kind::kClaim) || !inventory.Has(Kind::kVolume)) {
    notes.emplace_back(
        "PersistentVolumes or their claims were not given, so a pod with one keeps its node.");
  } else if (!inventory.Has(Kind::kCsiNode)) {
    notes.emplace_back("No CSINodes were given, so no attach limit was checked.");
  }
}

void NotePrices(const Analysis& analysis, Notes& notes) {
  constexpr size_t kShown = 5;
  const PriceList& prices = analysis.options.prices;
  std::set<std::string_view> unlisted;
  int64_t spot = 0;
  int64_t gpu = 0;
  for (const NodeResult& result : analysis.nodes) {
    const Node& node = *result.node;
    const bool by_rates = result.price.source >= PriceSource::kFlags;
    if (by_rates && !prices.table.empty() && unlisted.size() < kShown)
      unlisted.insert(node.InstanceType().empty() ? "nodes with no type" : node.InstanceType());
    gpu += by_rates && !node.GpuName().empty() ? 1 : 0;
    if (node.IsSpot() && result.price.source != PriceSource::kOpenCost &&
        !prices.table.contains({absl::AsciiStrToLower(node.InstanceType()), true})) {
      ++spot;
    }
  }
  if (!unlisted.empty())
    notes.push_back(absl::StrCat("The price table lacks ", absl::StrJoin(unlisted, ", "), "."));
  if (spot > 0) {
    notes.push_back(absl::StrCat("There is no spot price for ", Count(spot, "spot node"),
                                 ", so the bill and the saving are too high."));
  }
  if (gpu > 0)
    notes.push_back(absl::StrCat("The bill leaves out the GPUs of ", Count(gpu, "node"), "."));
}

}  // namespace

void NoteAssumptions(const Inventory& inventory, Analysis& analysis) {
  Notes& notes = analysis.notes;
  NoteUnreadable(inventory, notes);
  NotePools(inventory, analysis, notes);
  NoteMissingKinds(inventory, notes);
  NotePrices(analysis, notes);
  if (analysis.recommended_pods == 0) {
    notes.emplace_back("No pod has a recommendation, so right-sizing changes nothing.");
  } else if (!analysis.options.sizes) {
    notes.emplace_back(
        "The VPAs' targets are taken as published, so the saving may rest on cuts that a plan "
        "would hold back. Run `snug plan -o json > plan.json`, and give --plan plan.json.");
  }
}

}  // namespace vpa::capacity
