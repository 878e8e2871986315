#include "recommender/recommender.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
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

Options WithObserver(Options options, Telemetry& telemetry) {
  options.model.observer = &telemetry.quality();
  return options;
}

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
      options_(WithObserver(std::move(options), telemetry)),
      telemetry_(telemetry),
      health_(health),
      may_write_(std::move(may_write)),
      api_(api),
      cluster_(options_),
      kills_(cluster_, telemetry),
      targets_(client, options_, cluster_),
      statuses_(client, options_, telemetry, may_write_, api),
      usage_(MakeUsageSource(client, options_, cluster_)),
      vpa_store_(
          options_, cluster_,
          [this](Vpa& vpa) {
            if (checkpoints_) checkpoints_->Load(vpa);
            if (seeder_) vpa.past = Vpa::Past::kUndecided;
            has_new_vpas_ = true;
            ReactSoon();
          },
          [this](Vpa& vpa) {
            if (api_ != nullptr) api_->Removed({vpa.ns, vpa.name});
          }),
      pod_store_(
          options_, cluster_,
          [this](std::string_view ns, std::string_view pod, std::vector<ReportedKill> kills) {
            kills_.Push(ns, pod, std::move(kills));
            ReactSoon();
          }),
      eviction_store_(options_, pod_store_.sink()),
      backend_(options_, cluster_, pod_store_.sink()),
      vpa_feed_(client,
                {.api_version = std::string(kVpaApiVersion),
                 .resource = std::string(kVpaResource),
                 .ns = options_.ns,
                 .accept = kube::Accept::kJson},
                vpa_store_),
      started_(loop_.Now()) {
  if (options_.prometheus) {
    seeder_.emplace(loop_, options_, cluster_, telemetry,
                    [this](Vpa& vpa) { PublishAndSave(vpa, absl::Now()); });
  }
  if (options_.shadow) shadow_.emplace(telemetry.registry());
  if (options_.fit_nodes || options_.capacity_metrics) nodes_.emplace(client, options_, telemetry);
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
      return pod_feed_->synced() && (!nodes_ || nodes_->ready());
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
    pod_feed_.emplace(
        client_, kube::FeedOptions{"v1", "pods", options_.ns, "status.phase!=Pending"}, pod_store_);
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

void Recommender::BeginLoop() {
  loop_start_ = step_start_ = loop_.Now();
  targets_.ResolveAll();
  EndStep("LoadVPAs");

  CountKills();
  kills_.EndLoop();
  const absl::Time now = absl::Now();
  for (const auto& ns : cluster_.namespaces()) ns->ForgetGonePods(now);
  EndStep("LoadPods");

  fetching_ = true;
  usage_->Fetch([this](const absl::Status& metrics) {
    fetching_ = false;
    if (phase_ == Phase::kRunning) FinishLoop(metrics);
  });
}

void Recommender::FinishLoop(const absl::Status& metrics) {
  telemetry_.CountMetricsResponse(metrics.ok());
  loops_with_metrics_ = metrics.ok() ? loops_with_metrics_ + 1 : 0;
  if (!metrics.ok()) telemetry_.NoteError(Telemetry::Error::kMetrics);
  if (metrics.code() != last_metrics_.code()) {
    LOG_IF(INFO, metrics.ok()) << "Usage metrics are back";
    LOG_IF(WARNING, !metrics.ok())
        << "Cannot fetch usage metrics, so recommendations stay as they are: " << metrics.message();
  }
  last_metrics_ = metrics;
  EndStep("LoadMetrics");

  UpdateVpas();
  if (api_ != nullptr) api_->SetBackend(&backend_);
  EndStep("UpdateVPAs");
  MaintainCheckpoints();
  EndStep("MaintainCheckpoints");
  cluster_.CollectGarbage(absl::Now());
  EndStep("GarbageCollect");

  ForEachFeed([&](const kube::Feed& feed) {
    if (!feed.status().ok() && feed.stats().failures > 0)
      telemetry_.NoteError(Telemetry::Error::kFeed);
  });
  ReportFeeds();
  step_start_ = loop_start_;
  EndStep("total");
  telemetry_.EndLoop();
  ++loops_;
  // Failing checkpoints do not count: a restart would lose the very history that is unsaved.
  const bool cannot_publish = statuses_.TakeAllFailed();
  health_.NoteLoop(
      metrics.ok() && !cannot_publish && vpa_feed_.status().ok() && pod_feed_->status().ok(),
      loop_.Now());

  // A fixed rate, with at most one tick pending after an overrun.
  const Nanos interval = absl::ToChronoNanoseconds(options_.interval);
  next_tick_ += interval;
  if (next_tick_ < loop_.Now()) next_tick_ += (loop_.Now() - next_tick_) / interval * interval;
  timer_ = loop_.After(-loop_.Since(next_tick_), [this] { BeginLoop(); });
  if (has_new_vpas_) ReactSoon();
}

void Recommender::UpdateVpas() {
  const absl::Time now = absl::Now();
  statuses_.SetGaps({.samples = loops_with_metrics_ < kLoopsToTrustMetrics,
                     .checkpoints = checkpoints_ && !checkpoints_->feed().synced()});
  if (seeder_) seeder_->MarkOverdue();
  if (nodes_) nodes_->Update(cluster_, now);
  VpaCounts counts;
  size_t vpas = 0;
  for (const auto& ns : cluster_.namespaces()) {
    counts.histories += ns->CountUnclaimed();
    vpas += ns->vpas().size();
    for (const auto& vpa : ns->vpas()) {
      for (const std::string& container : vpa->workload.EndLoop(now)) {
        if (checkpoints_) checkpoints_->Expire(*vpa, container);
      }
      DecidePast(*vpa);
      statuses_.Update(*vpa, now);
      if (checkpoints_) checkpoints_->Maintain(*vpa, loops_);
      counts.histories += vpa->workload.histories().size();
      // As the condition ConfigUnsupported.
      const bool unsupported = !vpa->target_problem.empty() || !vpa->settings.problems.empty();
      ++counts.vpas[vpa->update_mode()][vpa->stored.containers.empty() ? 0 : 1]
                   [HasPods(*vpa) ? 1 : 0][unsupported ? 1 : 0];
    }
  }
  if (shadow_) shadow_->Update(cluster_, options_.policy);
  statuses_.events().EndLoop(vpas);
  telemetry_.SetVpaCounts(counts);
  telemetry_.SetBacklog(Telemetry::Write::kStatus, statuses_.waiting());
}

void Recommender::DecidePast(Vpa& vpa) {
  if (vpa.past != Vpa::Past::kUndecided || (checkpoints_ && !checkpoints_->feed().synced())) return;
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
  telemetry_.ObserveStep(step, absl::FromChrono(now - std::exchange(step_start_, now)),
                         absl::Now());
}

void Recommender::ReactSoon() {
  if (phase_ == Phase::kRunning && !reaction_.active()) {
    reaction_ = loop_.After(kReactionDelay, [this] { React(); });
  }
}

void Recommender::React() {
  // A VPA linked in mid-fetch could be published before its pods' first samples.
  if (has_new_vpas_ && !fetching_) {
    targets_.ResolveNew();
    has_new_vpas_ = targets_.waiting();
  }
  CountKills();
  if (!fetching_ && has_new_vpas_) ReactSoon();
}

void Recommender::CountKills() {
  const absl::Time now = absl::Now();
  // A pod that seems to have no VPA may belong to one whose checkpoint knows of the kill.
  kills_.Drain(now, /*vpas_only=*/targets_.waiting(), [&](Vpa& vpa) {
    vpa.oom_unpublished = true;
    PublishAndSave(vpa, now);
  });
}

void Recommender::PublishAndSave(Vpa& vpa, absl::Time now) {
  if (loops_ == 0) return;  // the first loop is about to, with samples
  DecidePast(vpa);
  // A new VPA gets its room in the next loop.
  if (!options_.fit_nodes || vpa.settings.room) statuses_.Update(vpa, now);
  if (checkpoints_) checkpoints_->SaveIfNeeded(vpa);
}

void Recommender::Shutdown(absl::AnyInvocable<void()> done) {
  const bool was_running = std::exchange(phase_, Phase::kStopped) == Phase::kRunning;
  timer_ = {};
  reaction_ = {};
  if (api_ != nullptr) api_->SetBackend(nullptr);
  health_.StopMonitoring();
  if (!was_running || !checkpoints_) return done();
  CountKills();
  checkpoints_->Flush(loops_, std::move(done));
}

void Recommender::ForEachFeed(absl::FunctionRef<void(const kube::Feed&)> visit) const {
  visit(vpa_feed_);
  targets_.controllers().well_known.ForEachFeed(visit);
  if (machinesets_) visit(machinesets_->feed());
  if (pod_feed_) visit(*pod_feed_);
  if (eviction_feed_) visit(*eviction_feed_);
  if (checkpoints_) visit(checkpoints_->feed());
}

void Recommender::ReportFeeds() {
  ForEachFeed(
      [&](const kube::Feed& feed) { telemetry_.SetFeed(feed.options().resource, feed.stats()); });
  telemetry_.SetClient(client_.stats());
  telemetry_.SetFeed("scale", targets_.controllers().scalable.stats());
  telemetry_.SetFeed("metrics", usage_->stats());
  const auto samples = [&](model::Outcome outcome) {
    return usage_->samples()[static_cast<size_t>(outcome)];
  };
  telemetry_.SetDroppedSamples("untracked", samples(model::Outcome::kUntracked));
  telemetry_.SetDroppedSamples("future", samples(model::Outcome::kFuture));
  telemetry_.SetDroppedSamples(
      "repeated", samples(model::Outcome::kRepeated) + samples(model::Outcome::kStale));
}

}  // namespace vpa::recommender
