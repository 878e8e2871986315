#include "recommender/capacity_metrics.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "capacity/activity.h"
#include "capacity/analysis.h"
#include "kube/feed.h"
#include "kube/object_meta.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"

namespace vpa::recommender {
namespace {

using capacity::AutoscalerEvent;
using capacity::Kind;
using capacity::NodeState;
using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;

constexpr absl::Duration kReasonLifetime = absl::Hours(1);
constexpr absl::Duration kSlowAnalysis = absl::Seconds(5);
// The analysis shares the loop's thread, so it rests this many times as long as it took.
constexpr int kRestFactor = 50;

void Set(Family<Gauge>& family, const prometheus::Labels& labels, int64_t value) {
  family.Add(labels).Set(static_cast<double>(value));
}

// What is not known is left out.
void SetIfKnown(Family<Gauge>& family, const prometheus::Labels& labels,
                std::optional<int64_t> value) {
  if (value) return Set(family, labels, *value);
  if (family.Has(labels)) family.Remove(&family.Add(labels));
}

}  // namespace

struct CapacityMetrics::Series {
  Family<Gauge>& AddGauge(std::string_view name, const char* help) {
    return prometheus::BuildGauge()
        .Name(absl::StrCat("snug_capacity_", name))
        .Help(help)
        .Register(registry);
  }
  Family<Counter>& AddCounter(std::string_view name, const char* help) {
    return prometheus::BuildCounter()
        .Name(absl::StrCat("snug_capacity_", name))
        .Help(help)
        .Register(registry);
  }

  prometheus::Registry& registry;
  Family<Gauge>& nodes = AddGauge("nodes_count", "Nodes by state.");
  Family<Gauge>& safe = AddGauge("cluster_safe_to_autoscale", "0 if too many nodes are unready.");
  Family<Gauge>& groups = AddGauge("node_groups_count", "Pools that are known to be autoscaled.");
  Family<Gauge>& pools = AddGauge("pools_count", "Pools of any kind.");
  Family<Gauge>& unschedulable = AddGauge("unschedulable_pods_count", "Pods that fit no node.");
  Family<Gauge>& unneeded = AddGauge("unneeded_nodes_count", "Nodes that could go today.");
  Family<Gauge>& unneeded_later = AddGauge("unneeded_nodes_after_rightsizing_count",
                                           "Nodes that could go with recommendations applied.");
  Family<Gauge>& last_activity =
      AddGauge("last_activity", "When a step last ran, in Unix seconds.");
  Family<Counter>& up = AddCounter("scaled_up_nodes_total", "Nodes added, for any cause.");
  Family<Counter>& up_gpu = AddCounter("scaled_up_gpu_nodes_total", "GPU nodes added.");
  Family<Counter>& down = AddCounter("scaled_down_nodes_total", "Nodes removed.");
  Family<Counter>& down_gpu = AddCounter("scaled_down_gpu_nodes_total", "GPU nodes removed.");
  Family<Counter>& failed = AddCounter("failed_scale_ups_total", "Failed scale-ups, from Events.");
  Family<Counter>& evicted =
      AddCounter("evicted_pods_total", "Evictions that the autoscaler tried.");
  Family<Counter>& created = AddCounter("created_node_groups_total", "Pools seen to appear.");
  Family<Counter>& deleted = AddCounter("deleted_node_groups_total", "Pools seen to go.");
  Family<Counter>& errors =
      AddCounter("errors_total", "Loops in which a capacity watch was failing.");
  Family<prometheus::Histogram>& durations = prometheus::BuildHistogram()
                                                 .Name("snug_capacity_function_duration_seconds")
                                                 .Help("Time taken by a step.")
                                                 .Register(registry);
};

// Events are merged and listed again, so only a rise in one's count is news.
class CapacityMetrics::Events : public kube::Store {
 public:
  Events(kube::Client& client, Series& series)
      : series_(series), feed_(client, {"v1", "events", "", "source=cluster-autoscaler"}, *this) {}

  // Why the autoscaler said that it removes `node`; empty if it did not.
  std::string_view ReasonFor(const std::string& node) const {
    const auto found = reasons_.find(node);
    return found == reasons_.end() ? "" : found->second.first;
  }
  void Expire(absl::Time now) {
    absl::erase_if(reasons_,
                   [&](const auto& one) { return now - one.second.second > kReasonLifetime; });
  }

  void BeginList() override {
    for (auto& [uid, seen] : seen_) seen.listed = false;
  }

  void EndList() override {
    absl::erase_if(seen_, [](const auto& one) { return !one.second.listed; });
    series_.evicted.Add({});
    for (const char* reason : {"apiCallError", "timeout", "cloudProviderError"}) {
      series_.failed.Add({{"reason", reason}});
    }
  }

  absl::Status Upsert(kube::Value object) override {
    const AutoscalerEvent event = AutoscalerEvent::Read(object);
    RETURN_IF_ERROR(object.status());
    if (event.type == AutoscalerEvent::Type::kOther) return absl::OkStatus();
    if (!event.node.empty()) reasons_[event.node] = {event.reason, absl::Now()};
    Seen& seen = seen_[event.uid];
    const auto news = static_cast<double>(event.count - seen.count);
    seen = {std::max(seen.count, event.count)};
    if (!feed_.synced() || news <= 0) return absl::OkStatus();
    if (event.type == AutoscalerEvent::Type::kEviction) series_.evicted.Add({}).Increment(news);
    if (event.type == AutoscalerEvent::Type::kFailedScaleUp) {
      series_.failed.Add({{"reason", std::string(event.reason)}}).Increment(news);
    }
    return absl::OkStatus();
  }

  absl::Status Remove(kube::Value object) override {
    seen_.erase(kube::ObjectMeta::Of(object).Uid());
    return object.status();
  }

 private:
  struct Seen {
    int64_t count = 0;
    bool listed = true;
  };

  Series& series_;
  absl::flat_hash_map<std::string, Seen> seen_;                                        // by UID
  absl::flat_hash_map<std::string, std::pair<std::string_view, absl::Time>> reasons_;  // by node
  kube::Feed feed_;
};

class CapacityMetrics::Status : public kube::Store {
 public:
  explicit Status(kube::Client& client)
      : feed_(client, {"v1", "configmaps", "", "metadata.name=cluster-autoscaler-status"}, *this) {}

  const capacity::AutoscalerStatus& get() const { return status_; }

  void BeginList() override { listed_ = false; }
  void EndList() override {
    if (!listed_) status_ = {};
  }
  absl::Status Upsert(kube::Value object) override {
    listed_ = true;
    kube::ForEachString(object, 2, "data", [&](std::string_view key, std::string_view text) {
      if (key == "status") status_ = capacity::AutoscalerStatus::Parse(text);
    });
    return object.status();
  }
  absl::Status Remove(kube::Value /*object*/) override {
    status_ = {};
    return absl::OkStatus();
  }

 private:
  capacity::AutoscalerStatus status_;
  bool listed_ = false;
  kube::Feed feed_;
};

CapacityMetrics::CapacityMetrics(kube::Client& client, prometheus::Registry& registry,
                                 absl::Duration interval)
    : loop_(client.loop()),
      interval_(interval),
      series_(new Series{registry}),
      events_(std::make_unique<Events>(client, *series_)),
      status_(std::make_unique<Status>(client)) {}

CapacityMetrics::~CapacityMetrics() = default;

void CapacityMetrics::OnNode(const capacity::Node& node, bool added) {
  if (!added) return departures_.push_back({node, absl::Now()});
  series_->up.Add({}).Increment();
  if (node.GpuName().empty()) return;
  series_->up_gpu.Add({{"gpu_name", std::string(node.GpuName())}}).Increment();
}

void CapacityMetrics::Update(const InventoryFeeds& feeds, absl::Time now) {
  const capacity::Inventory& inventory = feeds.inventory();
  series_->errors.Add({{"type", "apiCallError"}}).Increment(feeds.failing() ? 1 : 0);
  Set(series_->last_activity, {{"activity", "main"}}, absl::ToUnixSeconds(now));
  if (inventory.Has(Kind::kPod)) {
    Set(series_->unschedulable, {}, std::ranges::count_if(inventory.pods, [](const auto& one) {
          return one.second.unschedulable;
        }));
  }
  events_->Expire(now);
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
  SetIfKnown(series_->nodes, {{"state", "unregistered"}}, status_->get().unregistered);
  SetIfKnown(series_->nodes, {{"state", "longUnregistered"}}, status_->get().long_unregistered);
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
    std::string reason(events_->ReasonFor(node.name));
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
  for (const Kind kind : {Kind::kMachineSet, Kind::kCapiMachineSet, Kind::kCapiMachineDeployment}) {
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
  autoscaled = std::max(autoscaled, status_->get().node_groups);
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

void CapacityMetrics::CountUnneeded(const InventoryFeeds& feeds, absl::Time now) {
  const net::SteadyTime start = loop_.Now();
  const auto lacks = [&](const capacity::Source& source) { return feeds.Lacks(source.id); };
  if (start < next_analysis_ || std::ranges::any_of(capacity::kSources, lacks)) return;
  const capacity::Inventory& inventory = feeds.inventory();
  const capacity::Totals totals =
      capacity::Analyze(inventory, capacity::AnalysisOptions::For(inventory), now).totals;
  Set(series_->unneeded, {}, totals.removable[capacity::kToday]);
  Set(series_->unneeded_later, {}, totals.removable[capacity::kRightSized]);
  Set(series_->last_activity, {{"activity", "findUnneeded"}}, absl::ToUnixSeconds(now));
  const absl::Duration took = loop_.Since(start);
  series_->durations
      .Add({{"function", "findUnneeded"}}, std::vector<double>{.01, .1, .5, 1, 2, 5, 10, 30})
      .Observe(absl::ToDoubleSeconds(took));
  LOG_IF(WARNING, took > kSlowAnalysis) << "Finding unneeded nodes took " << took;
  next_analysis_ = start + absl::ToChronoNanoseconds(took * kRestFactor);
}

}  // namespace vpa::recommender
