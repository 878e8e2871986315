// Which nodes could go, today and once pods are right-sized, and what that saves. docs/capacity.md
// has the rules.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "capacity/bill.h"
#include "capacity/inventory.h"
#include "capacity/pools.h"
#include "capacity/prices.h"
#include "capacity/sizes.h"

namespace vpa::capacity {

enum class Measure : uint8_t { kMax, kCpu, kMemory };
inline constexpr std::array<std::string_view, 3> kMeasureNames = {"max", "cpu", "memory"};
inline constexpr double kDefaultThreshold = 0.5;

struct AnalysisOptions {
  // The defaults, but for what the cluster's ClusterAutoscaler object says.
  static AnalysisOptions For(const Inventory& inventory);

  Measure measure = Measure::kMax;
  double threshold = kDefaultThreshold;
  double gpu_threshold = kDefaultThreshold;
  // What the autoscaler itself applies, to the larger of CPU and memory.
  double autoscaler_threshold = kDefaultThreshold;
  int64_t priority_cutoff = kDefaultPriorityThreshold;
  bool ignore_daemonsets = false;
  bool ignore_mirror_pods = false;
  bool skip_custom_controller_pods = true;
  bool skip_system_pods = true;
  bool skip_local_storage = true;
  // Declares pools autoscaled, with these minimum sizes.
  std::map<std::string, int64_t> pool_minima;
  PriceList prices;
  // Without them, the VPAs' targets.
  std::optional<Sizes> sizes;
  // Further sizes to suggest, each with the change that leads there for its name.
  std::vector<Sizes> other_sizes;
  // Whether to look for a cheaper mix and for suggestions, which takes most of the time.
  bool advises = true;
};

struct Utilization {
  double cpu() const { return Ratio(requested.cpu, available.cpu); }
  double memory() const { return Ratio(requested.memory, available.memory); }
  static double Ratio(int64_t part, int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  }

  // Both leave out the pods that are ignored.
  Resources requested;
  Resources available;
};

struct Move {
  const Pod* pod;
  std::string to;
};

struct Verdict {
  bool removable() const { return reason.empty(); }

  Utilization utilization;
  // What was compared with the threshold.
  std::string_view resource;
  double value = 0;
  bool under_threshold = false;
  // Why it stays: a stable code, and a sentence.
  std::string_view reason;
  std::string detail;
  // Where its pods go, in order. No pod moves twice. A node that stays has some only if
  // right-sizing overfills it.
  std::vector<Move> moves;
};

// A smaller memory request for one pod.
struct Cut {
  const Pod* pod;
  int64_t from;
  int64_t to;
};

// For a node that only memory keeps above the autoscaler's threshold.
struct MemoryAdvice {
  int64_t excess = 0;     // bytes of requests to shed
  std::vector<Cut> cuts;  // the fewest recommendations that shed them, or else all that help
  bool enough = false;
};

struct NodeResult {
  Cost cost() const { return Cost::OfNode(price.hourly); }

  const Node* node;
  std::string pool;  // empty if it is in none
  NodeState state;
  Price price;
  std::array<Verdict, 2> verdicts;
  std::optional<MemoryAdvice> advice;
};

struct Totals {
  int64_t nodes = 0;
  std::array<Utilization, 2> utilization;
  std::array<int64_t, 2> removable = {};
};

struct PoolResult {
  Pool pool;
  Totals totals;
};

// A node that has to be started, for pods that fit nowhere.
struct AddedNode {
  std::string name;
  int like;  // an index into Analysis::nodes
};

// What happens in one scenario, in this order.
struct Steps {
  std::vector<AddedNode> added_nodes;
  std::vector<Move> added_pods;  // each is like its `pod`
  std::vector<const Node*> drains;
};

// Points into the inventory.
struct Analysis {
  AnalysisOptions options;
  std::vector<NodeResult> nodes;  // by name
  std::map<std::string, PoolResult> pools;
  Totals totals;
  std::array<Steps, 2> steps;
  Bill bill;
  int64_t pods = 0;
  int64_t recommended_pods = 0;
  // What had to be assumed, and what the reader should know.
  std::vector<std::string> notes;
};

// The removals of one scenario hold all together, in their order. The search is bounded, so a
// cleverer packing may free more.
Analysis Analyze(const Inventory& inventory, const AnalysisOptions& options, absl::Time now);

// The document of `snug capacity -o json`.
std::string AnalysisJson(const Analysis& analysis);

}  // namespace vpa::capacity
