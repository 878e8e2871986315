#include "recommender/seeding/seeder.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "recommender/seeding/pod_matcher.h"
#include "recommender/seeding/seed_batch.h"
#include "recommender/telemetry/series.h"
#include "usage/usage_loader.h"

namespace vpa::recommender {
namespace {

// A VPA's history is overdue after this many loops. If Prometheus is down, the VPA stops waiting
// after more. Loops that are too short for a load count as longer.
constexpr int kLoopsToBeOverdue = 5;
constexpr int kLoopsToWait = 30;
constexpr absl::Duration kShortestLoop = absl::Seconds(1);
// Its history is still tried for this long. Later it could displace OOM kills counted meanwhile.
constexpr absl::Duration kKeepTrying = absl::Hours(6);
constexpr absl::Duration kLongestPause = absl::Minutes(5);

// A batch has at most this many VPAs, and as many pods as fit one query, unless one VPA has more.
// The loader cuts time finer the more pods it is given, so one load of all would take a number of
// queries that is quadratic in them.
constexpr size_t kBatchVpas = 100;
constexpr size_t kBatchPods = usage::kMostPodsInQuery;

// The two series are upstream's.
usage::PrometheusHooks MakeHooks(Telemetry& telemetry) {
  const SeriesMaker make(telemetry.registry(), "vpa_recommender_prometheus_client_api_requests_");
  Counters& counts = make.Counter("count", "Requests to Prometheus.");
  Histograms& durations =
      make.Histogram("duration_seconds", "Time taken by a request to Prometheus.");
  const auto answered = [&counts, &durations](std::string_view method, int code,
                                              absl::Duration took) {
    const prometheus::Labels labels = {{"code", absl::StrCat(code)},
                                       {"method", std::string(method)}};
    const std::vector<double> bounds = {.01, .02, .05, .1, .2, .3, .4, .5, .6,  .7, .8,
                                        .9,  1,   2,   5,  10, 20, 30, 60, 120, 300};
    counts.Add(labels).Increment();
    durations.Add(labels, bounds).Observe(absl::ToDoubleSeconds(took));
  };
  const auto retrying = [](const absl::Status& status) {
    LOG_EVERY_N_SEC(WARNING, 60) << "Prometheus is failing, will retry: " << status.message();
  };
  return {answered, retrying, [](std::string_view message) { LOG(WARNING) << message; }};
}

}  // namespace

// One namespace's backlog: a survey, then its requests in order, a batch at a time.
struct Seeder::Load {
  std::string ns;
  Backlog backlog;
  absl::Time end;
  usage::Survey survey;
  std::optional<PodMatcher> matcher;
  std::optional<SeedBatch> batch;
  std::shared_ptr<usage::RefusedSignals> refused = std::make_shared<usage::RefusedSignals>();
  size_t finished = 0;  // requests, from the first
  size_t vpas_loaded = 0;
  size_t vpas_with_history = 0;
  absl::Status failure;
  std::vector<Request> retries;
  net::Pending pending;  // last, since it refers to the others
};

Seeder::Seeder(net::EventLoop& loop, const Options& options, Cluster& cluster, Telemetry& telemetry,
               std::function<void(Vpa&)> changed)
    : loop_(loop),
      options_(options),
      cluster_(cluster),
      changed_(std::move(changed)),
      hooks_(MakeHooks(telemetry)) {}

Seeder::~Seeder() = default;

void Seeder::Decide(Vpa& vpa, bool has_checkpoint) {
  if (has_checkpoint) vpa.SetSeeding(Vpa::Seeding::kDone);
  if (has_checkpoint || !vpa.selector()) return;
  vpa.SetSeeding(Vpa::Seeding::kFetching);
  Backlog& backlog =
      backlogs_.try_emplace(std::string(vpa.ns()), Backlog{.due = loop_.Now()}).first->second;
  backlog.requests.push_back({vpa.weak_from_this(), loop_.Now()});
  timer_ = loop_.After(absl::ZeroDuration(), [this] { StartNext(); });
}

void Seeder::MarkOverdue() {
  const absl::Duration limit = kLoopsToBeOverdue * std::max(kShortestLoop, options_.interval);
  const auto mark = [&](const Backlog& backlog) {
    for (const Request& request : backlog.requests) {
      const std::shared_ptr<Vpa> vpa = request.vpa.lock();
      if (!vpa || vpa->seeding() != Vpa::Seeding::kFetching || loop_.Since(request.since) < limit)
        continue;
      vpa->SetSeeding(Vpa::Seeding::kOverdue);
    }
  };
  if (load_) mark(load_->backlog);
  for (const auto& [ns, backlog] : backlogs_) mark(backlog);
}

void Seeder::StartNext() {
  if (load_ || backlogs_.empty()) return;
  // Any that has not failed yet will do, which spares a search for each namespace.
  const auto due = [](const auto& entry) { return entry.second.due; };
  const net::SteadyTime now = loop_.Now();
  auto next = std::ranges::find_if(backlogs_, [&](const auto& entry) {
    return due(entry) <= now && entry.second.pause == absl::ZeroDuration();
  });
  if (next == backlogs_.end()) next = std::ranges::min_element(backlogs_, {}, due);
  if (next->second.due > loop_.Now()) {
    timer_ = loop_.After(-loop_.Since(next->second.due), [this] { StartNext(); });
    return;
  }
  load_ = std::make_unique<Load>(next->first, std::move(next->second), loop_.clock().WallTime());
  backlogs_.erase(next);
  if (!client_) {
    auto client = usage::PrometheusClient::Create(loop_, options_.prometheus->server, hooks_);
    if (!client.ok()) return Fail(client.status());
    client_ = *std::move(client);
  }
  load_->pending = usage::SurveyNamespace(*client_, *options_.prometheus, load_->ns, load_->end,
                                          [this](absl::StatusOr<usage::Survey> survey) {
                                            survey.ok() ? StartMatching(*std::move(survey))
                                                        : Fail(survey.status());
                                          });
}

void Seeder::ContinueWith(void (Seeder::*step)()) {
  load_->pending = loop_.After(absl::ZeroDuration(), [this, step] { (this->*step)(); });
}

void Seeder::StartMatching(usage::Survey survey) {
  Load& load = *load_;
  load.survey = std::move(survey);
  std::vector<std::weak_ptr<Vpa>> vpas;
  vpas.reserve(load.backlog.requests.size());
  for (const Request& request : load.backlog.requests) vpas.push_back(request.vpa);
  load.matcher.emplace(load.survey.catalog, std::move(vpas));
  ContinueWith(&Seeder::MatchPods);
}

void Seeder::MatchPods() {
  const bool done = load_->matcher->Step(cluster_.Find(load_->ns));
  ContinueWith(done ? &Seeder::LoadBatch : &Seeder::MatchPods);
}

void Seeder::LoadBatch() {
  Load& load = *load_;
  const std::vector<Request>& requests = load.backlog.requests;
  if (load.finished == requests.size()) return Finish();
  SeedBatch& batch = load.batch.emplace(load.survey.catalog, options_.engine);
  size_t end = load.finished;
  for (; end < requests.size() && batch.vpas() < kBatchVpas; ++end) {
    const std::shared_ptr<Vpa> vpa = requests[end].vpa.lock();
    if (!vpa) continue;
    const std::span<const std::string_view> pods = load.matcher->PodsOf(end);
    if (batch.vpas() > 0 && batch.pods() + pods.size() > kBatchPods) break;
    batch.Add(*vpa, pods);
  }
  usage::UsageRequest request = batch.MakeRequest(load.end, options_.prometheus->resolution);
  request.refused = load.refused;
  load.pending = usage::LoadUsage(
      *client_, *options_.prometheus, load.survey, std::move(request),
      [this, end](const absl::Status& status) { status.ok() ? MergeBatch(end) : Fail(status); });
}

void Seeder::MergeBatch(size_t end) {
  Load& load = *load_;
  load.vpas_loaded += load.batch->vpas();
  load.vpas_with_history += load.batch->MergeIntoVpas();
  while (load.finished < end) Release(load.backlog.requests[load.finished++]);
  ContinueWith(&Seeder::LoadBatch);
}

void Seeder::Fail(const absl::Status& status) {
  load_->failure = status;
  ContinueWith(&Seeder::ReleaseFailed);
}

void Seeder::ReleaseFailed() {
  Load& load = *load_;
  const absl::Duration keep = absl::IsNotFound(load.failure) ? absl::ZeroDuration() : kKeepTrying;
  const absl::Duration wait = absl::IsUnavailable(load.failure)
                                  ? kLoopsToWait * std::max(kShortestLoop, options_.interval)
                                  : absl::ZeroDuration();
  const std::vector<Request>& requests = load.backlog.requests;
  const size_t end = std::min(requests.size(), load.finished + kBatchVpas);
  while (load.finished < end) {
    const Request& request = requests[load.finished++];
    const absl::Duration waited = loop_.Since(request.since);
    if (waited >= std::min(wait, keep)) Release(request);
    if (waited < keep && !request.vpa.expired()) load.retries.push_back(request);
  }
  end < requests.size() ? ContinueWith(&Seeder::ReleaseFailed) : Finish();
}

void Seeder::Finish() {
  const std::unique_ptr<Load> load = std::move(load_);
  timer_ = loop_.After(absl::ZeroDuration(), [this] { StartNext(); });
  if (load->failure.ok()) {
    LOG(INFO) << "Loaded history from Prometheus for " << load->vpas_with_history << " of "
              << load->vpas_loaded << " VPAs in namespace " << load->ns << ", from "
              << load->matcher->matched_pods() << " of its " << load->survey.catalog.pods.size()
              << " pods, in "
              << absl::Trunc(loop_.clock().WallTime() - load->end, absl::Milliseconds(1));
  } else if (absl::IsNotFound(load->failure)) {
    LOG(WARNING) << "No history for namespace " << load->ns << ": " << load->failure.message();
  } else {
    LOG(WARNING) << "Cannot load history for namespace " << load->ns
                 << (load->retries.empty() ? ", giving up: " : ", will retry: ")
                 << load->failure.message();
  }
  if (load->retries.empty()) return;
  Backlog& next = backlogs_[load->ns];
  next.requests.insert(next.requests.end(), load->retries.begin(), load->retries.end());
  next.pause = std::clamp(load->backlog.pause * 2, absl::Seconds(1), kLongestPause);
  next.due = loop_.Now() + absl::ToChronoNanoseconds(next.pause);
}

void Seeder::Release(const Request& request) {
  const std::shared_ptr<Vpa> vpa = request.vpa.lock();
  if (!vpa) return;
  vpa->SetSeeding(Vpa::Seeding::kDone);
  changed_(*vpa);
}

}  // namespace vpa::recommender
