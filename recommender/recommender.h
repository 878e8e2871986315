// The recommender proper: its feeds, its loop and its writers, all on one event loop.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "api/backend.h"
#include "kube/client.h"
#include "kube/feed.h"
#include "net/event_loop.h"
#include "recommender/cluster/cluster.h"
#include "recommender/cluster_backend.h"
#include "recommender/inputs/hpa_feed.h"
#include "recommender/inputs/kill_queue.h"
#include "recommender/inputs/live_signals.h"
#include "recommender/inputs/pod_stores.h"
#include "recommender/inputs/quota_feed.h"
#include "recommender/inputs/usage_source.h"
#include "recommender/inputs/vpa_store.h"
#include "recommender/nodes/machineset_sync.h"
#include "recommender/nodes/node_features.h"
#include "recommender/options.h"
#include "recommender/seeding/seeder.h"
#include "recommender/status/status_writer.h"
#include "recommender/storage/checkpoint_keeper.h"
#include "recommender/sweep.h"
#include "recommender/targets/target_resolver.h"
#include "recommender/telemetry/health.h"
#include "recommender/telemetry/shadow.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

// No step waits for a write, so a slow API server delays statuses but not sampling.
class Recommender {
 public:
  // Starts at once. `may_write` is asked before every write. `api` may be null; it is served from
  // the end of the first loop.
  Recommender(kube::Client& client, Options options, Telemetry& telemetry, Health& health,
              std::function<bool()> may_write, api::Listener* api = nullptr);
  ~Recommender();

  // Stops the loop and saves what is unsaved.
  void Shutdown(absl::AnyInvocable<void()> done);

 private:
  // Start-up reads things in this order, so that each can go straight to its place.
  enum class Phase : uint8_t { kVpas, kTargets, kPods, kCheckpoints, kRunning, kStopped };

  void ContinueStartUp();
  bool PhaseIsDone();
  void StartNextPhase();
  void WatchOwnPods();

  void BeginLoop();
  void NoteMetrics(const absl::Status& metrics);
  void UpdateVpas();
  void UpdateVpa(Vpa& vpa, absl::Time now);
  void FinishLoop();
  void MaintainCheckpoints();
  void EndStep(std::string_view step);

  void OnVpaAdded(Vpa& vpa);
  // Between loops: links new VPAs, counts OOM kills, and publishes and saves what those changed.
  void ReactSoon();
  void React();
  void CountKills();
  void PublishAndSave(Vpa& vpa);
  void DecideSeeding(Vpa& vpa);

  absl::Time Now() const { return loop_.clock().WallTime(); }
  void ReportFeeds();

  kube::Client& client_;
  net::EventLoop& loop_;
  const Options options_;
  Telemetry& telemetry_;
  Health& health_;
  const std::function<bool()> may_write_;
  api::Listener* const api_;

  Cluster cluster_;
  KillQueue kills_;
  TargetResolver targets_;
  StatusWriter statuses_;
  std::optional<LiveSignals> signals_;
  std::unique_ptr<UsageSource> usage_;
  VpaStore vpa_store_;
  PodStore pod_store_;
  EvictionStore eviction_store_;
  ClusterBackend backend_;
  kube::Feed vpa_feed_;
  std::optional<ShadowMetrics> shadow_;
  // With the node features, this is theirs.
  const kube::Feed* pod_feed_ = nullptr;
  std::optional<kube::Feed> own_pod_feed_;
  std::optional<kube::Feed> eviction_feed_;
  std::optional<NodeFeatures> nodes_;
  std::optional<QuotaFeed> quotas_;
  std::optional<HpaFeed> hpas_;
  std::optional<MachineSetSync> machinesets_;
  std::optional<CheckpointKeeper> checkpoints_;  // stays empty with --storage=prometheus
  std::optional<Seeder> seeder_;
  Sweep sweep_;

  Phase phase_ = Phase::kVpas;
  bool has_looped_ = false;
  int64_t loops_with_metrics_ = 0;  // in a row
  int64_t samples_seen_ = 0;
  bool updating_ = false;  // from the fetch to the end of the loop
  VpaCounts counts_;       // of the sweep under way
  bool has_new_vpas_ = false;
  absl::Status last_metrics_;
  net::SteadyTime started_;
  net::SteadyTime step_start_;  // or the phase's
  net::SteadyTime loop_start_;
  net::SteadyTime next_tick_;
  net::SteadyTime next_checkpoint_gc_;
  net::Pending timer_;
  net::Pending reaction_;
};

}  // namespace vpa::recommender
