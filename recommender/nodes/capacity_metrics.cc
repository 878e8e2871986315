#include "recommender/nodes/capacity_metrics.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/log/log.h"
#include "capacity/activity.h"
#include "capacity/analysis.h"
#include "recommender/telemetry/series.h"

namespace vpa::recommender {
namespace {

using capacity::Kind;
using capacity::NodeState;

constexpr absl::Duration kSlowAnalysis = absl::Seconds(5);
// With fewer pods the analysis is too short to need a thread of its own.
constexpr size_t kPodsForThread = 2000;
constexpr absl::Duration kAnalysisPoll = absl::Milliseconds(20);
// It rests this many times as long as it took.
constexpr int kRestFactor = 50;

void Set(Gauges& family, const prometheus::Labels& labels, int64_t value) {
  family.Add(labels).Set(static_cast<double>(value));
}

// What is not known is left out.
void SetIfKnown(Gauges& family, const prometheus::Labels& labels, std::optional<int64_t> value) {
  if (value) return Set(family, labels, *value);
  if (family.Has(labels)) family.Remove(&family.Add(labels));
}

}  // namespace

struct CapacityMetrics::Series {
  const SeriesMaker make;
  Gauges& nodes = make.Gauge("nodes_count", "Nodes by state.");
  Gauges& safe = make.Gauge("cluster_safe_to_autoscale", "0 if too many nodes are unready.");
  Gauges& groups = make.Gauge("node_groups_count", "Pools that are known to be autoscaled.");
  Gauges& pools = make.Gauge("pools_count", "Pools of any kind.");
  Gauges& unschedulable = make.Gauge("unschedulable_pods_count", "Pods that fit no node.");
  Gauges& unneeded = make.Gauge("unneeded_nodes_count", "Nodes that could go today.");
  Gauges& unneeded_later = make.Gauge("unneeded_nodes_after_rightsizing_count",
                                      "Nodes that could go with recommendations applied.");
  Gauges& last_activity = make.Gauge("last_activity", "When a step last ran, in Unix seconds.");
  Counters& up = make.Counter("scaled_up_nodes_total", "Nodes added, for any cause.");
  Counters& up_gpu = make.Counter("scaled_up_gpu_nodes_total", "GPU nodes added.");
  Counters& down = make.Counter("scaled_down_nodes_total", "Nodes removed.");
  Counters& down_gpu = make.Counter("scaled_down_gpu_nodes_total", "GPU nodes removed.");
  Counters& created = make.Counter("created_node_groups_total", "Pools seen to appear.");
  Counters& deleted = make.Counter("deleted_node_groups_total", "Pools seen to go.");
  Counters& errors = make.Counter("errors_total", "Loops in which a capacity watch was failing.");
  Histograms& durations = make.Histogram("function_duration_seconds", "Time taken by a step.");
};

CapacityMetrics::CapacityMetrics(kube::Client& client, prometheus::Registry& registry,
                                 absl::Duration interval)
    : loop_(client.loop()),
      interval_(interval),
      series_(new Series{SeriesMaker(registry, "snug_capacity_")}),
      events_(client, series_->make),
      status_(client) {}

CapacityMetrics::~CapacityMetrics() = default;

void CapacityMetrics::OnNode(const capacity::Node& node, bool added) {
  if (!added) return departures_.push_back({node, loop_.clock().WallTime()});
  series_->up.Add({}).Increment();
  if (node.GpuName().empty()) return;
  series_->up_gpu.Add({{"gpu_name", std::string(node.GpuName())}}).Increment();
}

void CapacityMetrics::Update(InventoryFeeds& feeds, absl::Time now) {
  const capacity::Inventory& inventory = feeds.inventory();
  series_->errors.Add({{"type", "apiCallError"}}).Increment(feeds.failing() ? 1 : 0);
  Set(series_->last_activity, {{"activity", "main"}}, absl::ToUnixSeconds(now));
  if (inventory.Has(Kind::kPod)) {
    Set(series_->unschedulable, {}, std::ranges::count_if(inventory.pods, [](const auto& one) {
          return one.second.unschedulable;
        }));
  }
  events_.Expire(now);
  if (!inventory.Has(Kind::kNode)) return;
  CountNodes(inventory, now);
  CountDepartures(now);
  CountPools(feeds);
  CountUnneeded(feeds, now);
}

void CapacityMetrics::CountNodes(const capacity::Inventory& inventory, absl::Time now) {
  std::array<int64_t, capacity::kNodeStateNames.size()> counts = {};
  for (const auto& [name, node] : inventory.nodes) {
    ++counts[static_cast<size_t>(node.State(now))];
    if (node.HasTaint(capacity::kDeletionTaint)) {
      chosen_.try_emplace(node.uid, node.State(now));
    } else {
      chosen_.erase(node.uid);
    }
  }
  for (size_t state = 0; state < counts.size(); ++state) {
    Set(series_->nodes, {{"state", std::string(capacity::kNodeStateNames[state])}}, counts[state]);
  }
  SetIfKnown(series_->nodes, {{"state", "unregistered"}}, status_.get().unregistered);
  SetIfKnown(series_->nodes, {{"state", "longUnregistered"}}, status_.get().long_unregistered);
  const int64_t unready = counts[static_cast<size_t>(NodeState::kUnready)];
  Set(series_->safe, {}, capacity::IsSafeToAutoscale(unready, std::ssize(inventory.nodes)) ? 1 : 0);
  series_->up.Add({});
  for (const char* reason : {"underutilized", "empty", "unready", "other"}) {
    series_->down.Add({{"reason", reason}});
  }
}

void CapacityMetrics::CountDepartures(absl::Time now) {
  std::erase_if(departures_, [&](const Departure& departure) {
    const auto& [node, time] = departure;
    std::string reason(events_.ReasonFor(node.name));
    if (reason.empty() && now - time < 2 * interval_) return false;
    if (reason.empty())
      reason = node.HasTaint(capacity::kDeletionTaint) ? "underutilized" : "other";
    // A machine is shut down before its Node is deleted, so it counts as it was when it was chosen.
    const NodeState state = chosen_.try_emplace(node.uid, node.State(time)).first->second;
    chosen_.erase(node.uid);
    if (reason != "other" && state != NodeState::kReady) reason = "unready";
    series_->down.Add({{"reason", reason}}).Increment();
    if (!node.GpuName().empty()) {
      series_->down_gpu.Add({{"reason", reason}, {"gpu_name", std::string(node.GpuName())}})
          .Increment();
    }
    return true;
  });
}

void CapacityMetrics::CountPools(const InventoryFeeds& feeds) {
  for (const Kind kind :
       {Kind::kMachineSet, Kind::kCapiMachineSet, Kind::kCapiMachineDeployment, Kind::kNodePool}) {
    // Pools that a first list reveals were not just created.
    if (feeds.Lacks(kind)) return pools_.reset();
  }
  std::set<std::string> names;
  int64_t autoscaled = 0;
  bool bounds_known = true;
  const capacity::Pools pools = capacity::Pools::Of(feeds.inventory());
  for (const auto& [name, pool] : pools.by_name) {
    if (name != capacity::kUnnamedPool) names.insert(name);
    autoscaled += pool.scaling == capacity::Pool::Scaling::kAutoscaled ? 1 : 0;
    bounds_known &= pool.scaling != capacity::Pool::Scaling::kUnknown;
  }
  autoscaled = std::max(autoscaled, status_.get().node_groups);
  SetIfKnown(series_->groups, {{"node_group_type", "autoscaled"}},
             bounds_known || autoscaled > 0 ? std::optional(autoscaled) : std::nullopt);
  Set(series_->pools, {}, std::ssize(names));
  const auto only_in = [](const std::set<std::string>& one, const std::set<std::string>& other) {
    return static_cast<double>(
        std::ranges::count_if(one, [&](const std::string& name) { return !other.contains(name); }));
  };
  series_->created.Add({}).Increment(pools_ ? only_in(names, *pools_) : 0);
  series_->deleted.Add({}).Increment(pools_ ? only_in(*pools_, names) : 0);
  pools_ = std::move(names);
}

void CapacityMetrics::CountUnneeded(InventoryFeeds& feeds, absl::Time now) {
  const net::SteadyTime start = loop_.Now();
  const auto lacks = [&](const capacity::Source& source) { return feeds.Lacks(source.id); };
  if (analysis_.valid() || start < next_analysis_ || std::ranges::any_of(capacity::kSources, lacks))
    return;
  const auto analyze = [&inventory = feeds.inventory(), now] {
    capacity::AnalysisOptions options = capacity::AnalysisOptions::For(inventory);
    options.advises = false;
    return capacity::Analyze(inventory, options, now).totals;
  };
  if (feeds.inventory().pods.size() < kPodsForThread) return Publish(analyze(), start);
  feeds.Freeze();
  analysis_ = std::async(std::launch::async, analyze);
  AwaitAnalysis(feeds, start);
}

void CapacityMetrics::AwaitAnalysis(InventoryFeeds& feeds, net::SteadyTime start) {
  analysis_poll_ = loop_.After(kAnalysisPoll, [this, &feeds, start] {
    if (analysis_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return AwaitAnalysis(feeds, start);
    Publish(analysis_.get(), start);
    feeds.Thaw();
  });
}

void CapacityMetrics::Publish(const capacity::Totals& totals, net::SteadyTime start) {
  Set(series_->unneeded, {}, totals.removable[capacity::kToday]);
  Set(series_->unneeded_later, {}, totals.removable[capacity::kRightSized]);
  Set(series_->last_activity, {{"activity", "findUnneeded"}},
      absl::ToUnixSeconds(loop_.clock().WallTime()));
  const absl::Duration took = loop_.Since(start);
  series_->durations
      .Add({{"function", "findUnneeded"}}, std::vector<double>{.01, .1, .5, 1, 2, 5, 10, 30})
      .Observe(absl::ToDoubleSeconds(took));
  LOG_IF(WARNING, took > kSlowAnalysis) << "Finding unneeded nodes took " << took;
  next_analysis_ = start + absl::ToChronoNanoseconds(took * kRestFactor);
}

}  // namespace vpa::recommender
