#include "recommender/recommender.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/log/log.h"
#include "recommender/inputs/external_metrics.h"
#include "recommender/inputs/resource_metrics.h"

namespace vpa::recommender {
namespace {

constexpr absl::Duration kStartUpPoll = absl::Milliseconds(20);
// Start-up goes on without the targets that take longer than this to read.
constexpr absl::Duration kWaitForTargets = absl::Seconds(20);
// Lets a burst of events be handled together.
constexpr absl::Duration kReactionDelay = absl::Milliseconds(50);
// A restarted metrics-server needs a few scrapes to cover every pod.
constexpr int kLoopsToTrustMetrics = 5;

std::unique_ptr<UsageSource> MakeUsageSource(kube::Client& client, const Options& options,
                                             Cluster& cluster) {
  if (options.external_metrics) return std::make_unique<ExternalMetrics>(client, options, cluster);
  return std::make_unique<ResourceMetrics>(client, options, cluster);
}

}  // namespace

Recommender::Recommender(kube::Client& client, Options options, Telemetry& telemetry,
                         Health& health, std::function<bool()> may_write, api::Listener* api)
    : client_(client),
      loop_(client.loop()),
      options_(std::move(options)),
      telemetry_(telemetry),
      health_(health),
      may_write_(std::move(may_write)),
      api_(api),
      cluster_(options_),
      kills_(cluster_, telemetry),
      targets_(client, options_, cluster_),
      statuses_(client, options_, telemetry, may_write_, api),
      usage_(MakeUsageSource(client, options_, cluster_)),
      vpa_store_(loop_.clock(), options_, cluster_,
                 {.added = [this](Vpa& vpa) { OnVpaAdded(vpa); },
                  .removed = [this](Vpa& vpa) { statuses_.Forget(vpa); },
                  .observer = &telemetry.quality()}),
      pod_store_(
          loop_.clock(), options_, cluster_,
          [this](std::string_view ns, std::string_view pod, std::vector<ReportedKill> kills) {
            kills_.Push(ns, pod, std::move(kills));
            ReactSoon();
          }),
      eviction_store_(options_, pod_store_.sink()),
      backend_(loop_.clock(), cluster_, pod_store_.sink()),
      vpa_feed_(client,
                {.api_version = std::string(kVpaApiVersion),
                 .resource = std::string(kVpaResource),
                 .ns = options_.ns,
                 .accept = kube::Accept::kJson},
                vpa_store_),
      sweep_(loop_),
      started_(loop_.Now()) {
  if (options_.prometheus) {
    seeder_.emplace(loop_, options_, cluster_, telemetry,
                    [this](Vpa& vpa) { PublishAndSave(vpa); });
  }
  if (options_.shadow) shadow_.emplace(telemetry.registry());
  if (options_.fit_nodes || options_.capacity_metrics) nodes_.emplace(client, options_, telemetry);
  if (options_.fit_quotas) quotas_.emplace(client, options_);
  if (options_.with_hpas) hpas_.emplace(client, options_);
  if (options_.live_signals) usage_->AddSignals(signals_.emplace(client, options_, cluster_));
  if (options_.sync_machinesets) machinesets_.emplace(client, options_, may_write_);
  ContinueStartUp();
}

Recommender::~Recommender() {
  if (api_ != nullptr) api_->SetBackend(nullptr);
}

void Recommender::ContinueStartUp() {
  while (phase_ != Phase::kRunning && PhaseIsDone()) StartNextPhase();
  if (phase_ == Phase::kRunning) return BeginLoop();
  ReportFeeds();
  // A wait that has gone on for long is not about to end.
  const bool stuck = loop_.Since(started_) > absl::Minutes(1);
  timer_ = loop_.After(stuck ? absl::Seconds(1) : kStartUpPoll, [this] { ContinueStartUp(); });
}

bool Recommender::PhaseIsDone() {
  switch (phase_) {
    case Phase::kVpas:
      return vpa_feed_.synced();
    case Phase::kTargets:
      targets_.ResolveNew();
      return !targets_.waiting() || loop_.Since(step_start_) > kWaitForTargets;
    case Phase::kPods:
      // The node features need the pods of all namespaces, but recommending must not depend on
      // that.
      if (!own_pod_feed_ && !options_.ns.empty() && absl::IsPermissionDenied(pod_feed_->status())) {
        nodes_->WatchPods(nullptr);
        WatchOwnPods();
      }
      return pod_feed_->synced() && (!nodes_ || nodes_->ready()) &&
             (!quotas_ || quotas_->ready()) && (!hpas_ || hpas_->ready());
    default:
      // Without checkpoints we can still sample, and serve the VPAs that have nothing to lose.
      return !checkpoints_ || checkpoints_->feed().synced() ||
             checkpoints_->feed().stats().failures > 0;
  }
}

void Recommender::StartNextPhase() {
  phase_ = static_cast<Phase>(static_cast<int>(phase_) + 1);
  step_start_ = loop_.Now();
  if (phase_ == Phase::kPods) {
    if (nodes_) pod_feed_ = &nodes_->WatchPods(&pod_store_);
    if (!nodes_) WatchOwnPods();
    eviction_feed_.emplace(
        client_, kube::FeedOptions{"v1", "events", options_.ns, "reason=Evicted"}, eviction_store_);
  } else if (phase_ == Phase::kCheckpoints) {
    if (options_.use_checkpoints)
      checkpoints_.emplace(client_, options_, cluster_, telemetry_, may_write_);
  } else if (phase_ == Phase::kRunning) {
    size_t vpas = 0;
    size_t pods = 0;
    for (const auto& ns : cluster_.namespaces()) {
      vpas += ns->vpas().size();
      pods += ns->pods().size();
    }
    LOG(INFO) << "Loaded " << vpas << " VPAs and " << pods << " pods in "
              << absl::Trunc(loop_.Since(started_), absl::Milliseconds(1));
    next_tick_ = loop_.Now();
    next_checkpoint_gc_ = next_tick_ + absl::ToChronoNanoseconds(options_.checkpoint_gc_interval);
    health_.StartMonitoring(loop_.Now());
  }
}

void Recommender::WatchOwnPods() {
  pod_feed_ = &own_pod_feed_.emplace(
      client_, kube::FeedOptions{"v1", "pods", options_.ns, "status.phase!=Pending"}, pod_store_);
}

void Recommender::BeginLoop() {
  loop_start_ = step_start_ = loop_.Now();
  targets_.ResolveAll();
  if (hpas_) hpas_->Update(cluster_);
  EndStep("LoadVPAs");

  CountKills();
  kills_.EndLoop();
  const absl::Time now = Now();
  for (const auto& ns : cluster_.namespaces()) ns->ForgetGonePods(now);
  EndStep("LoadPods");

  if (signals_) signals_->BeginLoop();
  updating_ = true;
  usage_->Fetch([this](const absl::Status& metrics) {
    if (phase_ != Phase::kRunning) return;
    NoteMetrics(metrics);
    EndStep("LoadMetrics");
    UpdateVpas();
  });
}

void Recommender::FinishLoop() {
  updating_ = false;
  if (api_ != nullptr) api_->SetBackend(&backend_);
  EndStep("UpdateVPAs");
  MaintainCheckpoints();
  EndStep("MaintainCheckpoints");
  cluster_.CollectGarbage(Now());
  EndStep("GarbageCollect");

  if (std::ranges::any_of(client_.feeds(), &kube::FeedStats::failing))
    telemetry_.NoteError(Telemetry::Error::kFeed);
  ReportFeeds();
  step_start_ = loop_start_;
  EndStep("total");
  telemetry_.EndLoop(loop_.TakeLongestPause());
  has_looped_ = true;
  // Failing checkpoints do not count: a restart would lose the very history that is unsaved.
  const bool cannot_publish = statuses_.EndLoop();
  health_.NoteLoop(
      last_metrics_.ok() && !cannot_publish && vpa_feed_.status().ok() && pod_feed_->status().ok(),
      loop_.Now());

  // A fixed rate, with at most one tick pending after an overrun.
  const Nanos interval = absl::ToChronoNanoseconds(options_.interval);
  next_tick_ += interval;
  if (next_tick_ < loop_.Now()) next_tick_ += (loop_.Now() - next_tick_) / interval * interval;
  timer_ = loop_.After(-loop_.Since(next_tick_), [this] { BeginLoop(); });
  if (has_new_vpas_) ReactSoon();
}

void Recommender::NoteMetrics(const absl::Status& metrics) {
  telemetry_.CountMetricsResponse(metrics.ok());
  if (!metrics.ok()) telemetry_.NoteError(Telemetry::Error::kMetrics);
  if (metrics.code() != last_metrics_.code()) {
    LOG_IF(INFO, metrics.ok()) << "Usage metrics are back";
    LOG_IF(WARNING, !metrics.ok())
        << "Cannot fetch usage metrics, so recommendations stay as they are: " << metrics.message();
  }
  last_metrics_ = metrics;

  // An adapter answers with an empty list while its own source is down.
  const int64_t samples = std::reduce(usage_->samples().begin(), usage_->samples().end());
  bool missing = false;
  if (std::exchange(samples_seen_, samples) == samples && metrics.ok()) {
    cluster_.ForEachVpa([&](const Vpa& vpa) { missing |= vpa.workload().has_running_pods(); });
  }
  if (missing) telemetry_.CountEmptyMetrics();
  LOG_IF_EVERY_N_SEC(WARNING, missing, 600)
      << "The metrics API gave an empty reply although pods are running, so recommendations stay "
         "as they are; "
         "check `kubectl top pods`, and the source of any metrics adapter";
  // Empty replies do not begin a run of good ones.
  const bool counts = metrics.ok() && !(missing && loops_with_metrics_ == 0);
  loops_with_metrics_ = counts ? loops_with_metrics_ + 1 : 0;
}

void Recommender::UpdateVpas() {
  const absl::Time now = Now();
  statuses_.SetGaps({.samples = loops_with_metrics_ < kLoopsToTrustMetrics,
                     .checkpoints = checkpoints_ && !checkpoints_->feed().synced()});
  if (seeder_) seeder_->MarkOverdue();
  if (nodes_) nodes_->BeginLoop(now);
  counts_ = {};
  const auto begin_namespace = [this](Namespace& ns) {
    // Sharing quotas advises on them all, so then their contexts cannot wait for their turns.
    if (nodes_ && quotas_) {
      for (const auto& vpa : ns.vpas()) nodes_->GiveContext(*vpa);
    }
    if (quotas_) quotas_->Update(ns);
    counts_.histories += ns.CountUnclaimed();
    counts_.all += ns.vpas().size();
  };
  const auto done = [this] {
    if (shadow_) shadow_->EndLoop();
    statuses_.events().EndLoop(counts_.all);
    telemetry_.SetVpaCounts(counts_);
    telemetry_.SetBacklog(Telemetry::Write::kStatus, statuses_.waiting());
    FinishLoop();
  };
  sweep_.Start(cluster_, {begin_namespace, [this, now](Vpa& vpa) { UpdateVpa(vpa, now); }, done});
}

void Recommender::UpdateVpa(Vpa& vpa, absl::Time now) {
  if (nodes_ && !quotas_) nodes_->GiveContext(vpa);
  for (const std::string& container : vpa.workload().Tick(now)) {
    if (checkpoints_) checkpoints_->Expire(vpa, container);
  }
  DecideSeeding(vpa);
  statuses_.Update(vpa);
  if (checkpoints_) checkpoints_->SaveIfNeeded(vpa);
  if (shadow_) shadow_->Compare(vpa);
  counts_.histories += vpa.workload().histories().size();
  // As the condition ConfigUnsupported.
  const bool unsupported =
      !vpa.target_problem().empty() || !vpa.workload().settings().policy.problems.empty();
  ++counts_.vpas[static_cast<int>(vpa.workload().settings().update_mode)]
                [vpa.object().status.containers.empty() ? 0 : 1][HasPods(vpa) ? 1 : 0]
                [unsupported ? 1 : 0];
}

void Recommender::DecideSeeding(Vpa& vpa) {
  if (vpa.seeding() != Vpa::Seeding::kUndecided || (checkpoints_ && !checkpoints_->feed().synced()))
    return;
  seeder_->Decide(vpa, checkpoints_ && checkpoints_->HasCheckpoint(vpa));
}

void Recommender::MaintainCheckpoints() {
  if (!checkpoints_) return;
  if (loop_.Now() >= next_checkpoint_gc_ && vpa_feed_.status().ok()) {
    next_checkpoint_gc_ = loop_.Now() + absl::ToChronoNanoseconds(options_.checkpoint_gc_interval);
    checkpoints_->CollectGarbage(
        [&](std::string_view ns, std::string_view vpa) { return vpa_store_.Exists(ns, vpa); });
  }
  telemetry_.SetUnreadableCheckpoints(checkpoints_->CountUnreadable());
  telemetry_.SetBacklog(Telemetry::Write::kCheckpoint, checkpoints_->waiting());
}

void Recommender::EndStep(std::string_view step) {
  const net::SteadyTime now = loop_.Now();
  telemetry_.ObserveStep(step, absl::FromChrono(now - std::exchange(step_start_, now)), Now());
}

void Recommender::OnVpaAdded(Vpa& vpa) {
  if (checkpoints_) checkpoints_->Load(vpa);
  if (seeder_) vpa.SetSeeding(Vpa::Seeding::kUndecided);
  has_new_vpas_ = true;
  ReactSoon();
}

void Recommender::ReactSoon() {
  if (phase_ == Phase::kRunning && !reaction_.active()) {
    reaction_ = loop_.After(kReactionDelay, [this] { React(); });
  }
}

void Recommender::React() {
  // A VPA linked in mid-loop could be published before its pods' first samples.
  if (has_new_vpas_ && !updating_) {
    targets_.ResolveNew();
    if (hpas_) hpas_->Update(cluster_);
    has_new_vpas_ = targets_.waiting();
  }
  CountKills();
  if (!updating_ && has_new_vpas_) ReactSoon();
}

void Recommender::CountKills() {
  // A pod that seems to have no VPA may belong to one whose checkpoint knows of the kill.
  kills_.Drain(Now(), /*vpas_only=*/targets_.waiting(), [&](Vpa& vpa) {
    statuses_.NoteKill(vpa);
    PublishAndSave(vpa);
  });
}

void Recommender::PublishAndSave(Vpa& vpa) {
  if (!has_looped_) return;  // the first loop is about to, with samples
  DecideSeeding(vpa);
  // A new VPA gets its context in the next loop.
  const bool has_context = (!options_.fit_nodes || vpa.workload().has_context()) &&
                           (!quotas_ || vpa.workload().has_advised());
  if (has_context) statuses_.Update(vpa);
  if (checkpoints_) checkpoints_->SaveIfNeeded(vpa);
}

void Recommender::Shutdown(absl::AnyInvocable<void()> done) {
  const bool was_running = std::exchange(phase_, Phase::kStopped) == Phase::kRunning;
  timer_ = {};
  reaction_ = {};
  sweep_.Cancel();
  if (api_ != nullptr) api_->SetBackend(nullptr);
  health_.StopMonitoring();
  if (!was_running || !checkpoints_) return done();
  CountKills();
  checkpoints_->Flush(std::move(done));
}

void Recommender::ReportFeeds() {
  telemetry_.SetClient(client_);
  const auto samples = [&](model::Outcome outcome) {
    return usage_->samples()[static_cast<size_t>(outcome)];
  };
  telemetry_.SetDroppedSamples("untracked", samples(model::Outcome::kUntracked));
  telemetry_.SetDroppedSamples("future", samples(model::Outcome::kFuture));
  telemetry_.SetDroppedSamples(
      "repeated", samples(model::Outcome::kRepeated) + samples(model::Outcome::kStale));
}

}  // namespace vpa::recommender
