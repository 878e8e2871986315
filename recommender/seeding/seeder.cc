#include "recommender/seeding/seeder.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "recommender/cluster/namespace.h"
#include "recommender/telemetry/series.h"
#include "usage/pod_catalog.h"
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

// One VPA's history on its way in. It gathers apart from the VPA, so that a load that fails halfway
// leaves no trace.
class Seed {
 public:
  // `vpa` has a selector.
  Seed(Vpa& vpa, const usage::PodCatalog& catalog, const engine::Options& options)
      : vpa_(vpa.weak_from_this()), workload_(options) {
    workload_.Configure(vpa.workload().settings());
    for (const model::Pod* pod : vpa.workload().pods()) {
      if (const std::optional<usage::Owner> owner = catalog.TopOwnerOf(pod->name())) {
        owners_.insert(*owner);
      }
    }
  }

  void AddTo(usage::TargetIndex& index, int id) const {
    const std::shared_ptr<Vpa> vpa = vpa_.lock();
    index.Add(id, vpa->object().target.name, *vpa->selector());
    for (const usage::Owner& owner : owners_) index.AddOwner(id, owner);
  }

  // Whether a pod that has gone was the VPA's. Call it before the VPA can change.
  bool Claims(const usage::PodCatalog& catalog, std::string_view pod) const {
    const std::shared_ptr<Vpa> vpa = vpa_.lock();
    // kube-state-metrics does not say that a custom resource owns, say, a StatefulSet.
    const std::optional<usage::Owner> owner = catalog.TopOwnerOf(pod);
    return (owner && owners_.contains(*owner)) ||
           catalog.BelongsTo(pod, {vpa->object().target.kind, vpa->object().target.name},
                             *vpa->selector());
  }

  void NoteInitContainers(const usage::PodFacts& pod) {
    for (const std::string& name : pod.init_containers) {
      if (IsInit(name)) continue;
      engine::Settings settings = workload_.settings();
      settings.sidecars.push_back(name);
      workload_.Configure(std::move(settings));
    }
  }

  engine::Workload& workload() { return workload_; }

  // Merges what was gathered into the VPA, if that still exists, and returns whether there was any.
  bool MergeIntoVpa() {
    const std::shared_ptr<Vpa> vpa = vpa_.lock();
    if (!vpa) return false;
    bool any = false;
    for (const auto& loaded : workload_.histories()) {
      // Prometheus also has init containers, and containers that have since been removed.
      const bool unwanted =
          !vpa->workload().pods().empty() || loaded->retired() || IsInit(loaded->name());
      if (loaded->empty() || (unwanted && vpa->workload().Find(loaded->name()) == nullptr)) {
        continue;
      }
      any = true;
      vpa->workload().Backfill(*loaded);
    }
    return any;
  }

 private:
  // Prometheus does not tell a native sidecar from another init container.
  bool IsInit(std::string_view container) const {
    return std::ranges::count(workload_.settings().sidecars, container) > 0;
  }

  std::weak_ptr<Vpa> vpa_;
  engine::Workload workload_;
  absl::flat_hash_set<usage::Owner> owners_;  // of the VPA's present pods
};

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

struct Seeder::Load {
  std::string ns;
  Backlog backlog;
  absl::Time end;
  usage::Survey survey;
  std::vector<std::unique_ptr<Seed>> seeds;
  std::vector<std::vector<Seed*>> seeds_of_pod;
  net::Pending pending;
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
  Backlog& backlog = backlogs_.try_emplace(vpa.ns(), Backlog{.due = loop_.Now()}).first->second;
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
    if (!client.ok()) return Finish(client.status());
    client_ = *std::move(client);
  }
  load_->pending = usage::SurveyNamespace(*client_, *options_.prometheus, load_->ns, load_->end,
                                          [this](absl::StatusOr<usage::Survey> survey) {
                                            survey.ok() ? LoadUsage(*std::move(survey))
                                                        : Finish(survey.status());
                                          });
}

void Seeder::LoadUsage(usage::Survey survey) {
  Load& load = *load_;
  load.survey = std::move(survey);
  const usage::PodCatalog& catalog = load.survey.catalog;
  absl::flat_hash_map<const Vpa*, Seed*> seed_of_vpa;
  usage::TargetIndex index;
  for (const Request& request : load.backlog.requests) {
    if (const std::shared_ptr<Vpa> vpa = request.vpa.lock(); vpa && vpa->selector()) {
      load.seeds.push_back(std::make_unique<Seed>(*vpa, catalog, options_.engine));
      load.seeds.back()->AddTo(index, static_cast<int>(load.seeds.size() - 1));
      seed_of_vpa[vpa.get()] = load.seeds.back().get();
      load.seeds.back()->workload().SetScaling(vpa->workload().scaling());
    }
  }
  const Namespace* const ns = cluster_.Find(load.ns);
  const auto is_guarded = [](const auto& seed) { return seed->workload().guarded(); };
  usage::UsageRequest request = {.end = load.end,
                                 .with_signals = std::ranges::any_of(load.seeds, is_guarded)};
  for (const auto& [pod, facts] : catalog.pods) {
    std::vector<Seed*> claimants;
    if (const TrackedPod* live = ns != nullptr ? ns->FindPod(pod) : nullptr) {
      for (const Vpa* vpa : live->group->vpas) {
        if (seed_of_vpa.contains(vpa)) claimants.push_back(seed_of_vpa.at(vpa));
      }
    } else {
      for (const int id : index.CandidatesFor(catalog, pod)) {
        if (load.seeds[id]->Claims(catalog, pod)) claimants.push_back(load.seeds[id].get());
      }
    }
    if (claimants.empty()) continue;
    for (Seed* seed : claimants) seed->NoteInitContainers(facts);
    request.pods.push_back(pod);
    load.seeds_of_pod.push_back(std::move(claimants));
  }
  request.step = [&load, pods = request.pods, spacing = options_.prometheus->resolution](
                     int64_t time_ms, std::span<const usage::Point> points) {
    const absl::Time time = absl::FromUnixMillis(time_ms);
    for (const usage::Point& point : points) {
      for (Seed* seed : load.seeds_of_pod[point.pod]) {
        // Upstream's history has only usage.
        const model::Observation usage_alone = {point.observed.usage};
        seed->workload().ObservePast(pods[point.pod], point.container, time,
                                     seed->workload().guarded() ? point.observed : usage_alone,
                                     usage::SizeOf(point.request, point.limit), spacing);
      }
    }
    for (const auto& seed : load.seeds) seed->workload().TickPast();
    return absl::OkStatus();
  };
  load.pending = usage::LoadUsage(*client_, *options_.prometheus, load.survey, std::move(request),
                                  [this](const absl::Status& status) { Finish(status); });
}

void Seeder::Finish(const absl::Status& status) {
  const std::unique_ptr<Load> load = std::move(load_);
  timer_ = loop_.After(absl::ZeroDuration(), [this] { StartNext(); });
  if (absl::IsNotFound(status)) {
    LOG(WARNING) << "No history for namespace " << load->ns << ": " << status.message();
  } else if (!status.ok()) {
    return Fail(load->ns, std::move(load->backlog), status);
  } else {
    const auto found =
        std::ranges::count_if(load->seeds, [](auto& seed) { return seed->MergeIntoVpa(); });
    LOG(INFO) << "Loaded history from Prometheus for " << found << " of " << load->seeds.size()
              << " VPAs in namespace " << load->ns << ", from " << load->seeds_of_pod.size()
              << " of its " << load->survey.catalog.pods.size() << " pods, in "
              << absl::Trunc(loop_.clock().WallTime() - load->end, absl::Milliseconds(1));
  }
  for (const Request& request : load->backlog.requests) Release(request);
}

void Seeder::Fail(const std::string& ns, Backlog backlog, const absl::Status& status) {
  const absl::Duration wait = absl::IsUnavailable(status)
                                  ? kLoopsToWait * std::max(kShortestLoop, options_.interval)
                                  : absl::ZeroDuration();
  std::erase_if(backlog.requests, [&](const Request& request) {
    if (loop_.Since(request.since) >= std::min(wait, kKeepTrying)) Release(request);
    return request.vpa.expired() || loop_.Since(request.since) >= kKeepTrying;
  });
  LOG(WARNING) << "Cannot load history for namespace " << ns
               << (backlog.requests.empty() ? ", giving up: " : ", will retry: ")
               << status.message();
  if (backlog.requests.empty()) return;
  Backlog& next = backlogs_[ns];
  next.requests.insert(next.requests.end(), backlog.requests.begin(), backlog.requests.end());
  next.pause = std::clamp(backlog.pause * 2, absl::Seconds(1), kLongestPause);
  next.due = loop_.Now() + absl::ToChronoNanoseconds(next.pause);
}

void Seeder::Release(const Request& request) {
  const std::shared_ptr<Vpa> vpa = request.vpa.lock();
  if (!vpa) return;
  vpa->SetSeeding(Vpa::Seeding::kDone);
  changed_(*vpa);
}

}  // namespace vpa::recommender
