#include "recommender/telemetry/telemetry.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <vector>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/version.h"
#include "prometheus/text_serializer.h"
#include "recommender/telemetry/series.h"

namespace vpa::recommender {
namespace {

using prometheus::Counter;
using prometheus::Gauge;
using prometheus::Histogram;

constexpr absl::Duration kSlowStep = absl::Seconds(5);
constexpr std::array<const char*, 3> kWriteNames = {"status", "checkpoint", "event"};
constexpr std::array<const char*, 4> kErrorNames = {"feed", "metrics", "status_write",
                                                    "checkpoint"};

void RaiseTo(Counter& counter, double total) { counter.Increment(total - counter.Value()); }

}  // namespace

struct Telemetry::Series {
  prometheus::Registry registry;
  const SeriesMaker make{registry};
  QualityMetrics quality{registry};
  const std::vector<double> step_bounds = {.01, .02, .05, .1, .2, .5, 1,   2,   5,   10,  20, 30,
                                           40,  50,  60,  70, 80, 90, 100, 120, 150, 240, 300};

  // Upstream's.
  Gauges& vpas = make.Gauge("vpa_recommender_vpa_objects_count", "VPAs that we serve.");
  std::vector<Gauge*> vpa_counts;  // of API v1, in the order of VpaCounts
  Gauge& histories = make.Gauge("vpa_recommender_aggregate_container_states_count",
                                "Container histories in memory.")
                         .Add({});
  Histogram& first_recommendation =
      make.Histogram("vpa_recommender_recommendation_latency_seconds",
                     "A VPA's age when it got its first recommendation.")
          .Add({}, std::vector<double>{1, 2, 5, 7.5, 10, 20, 30, 40, 50, 60, 90, 120, 150, 180, 240,
                                       300, 600, 900, 1800});
  Histograms& execution = make.Histogram("vpa_recommender_execution_latency_seconds",
                                         "Time taken by a step of the loop.");
  Counters& responses =
      make.Counter("vpa_recommender_metric_server_responses", "Fetches of usage metrics.");

  // Ours.
  Histograms& steps =
      make.Histogram("snug_step_duration_seconds", "Time taken by a step of the loop.");
  Gauges& activity = make.Gauge("snug_step_last_activity_timestamp_seconds",
                                "When a step of the loop last finished.");
  Gauges& pauses = make.Gauge("snug_event_loop_longest_pause_seconds",
                              "The longest that events had to wait for the event loop.");
  Counter& loops = make.Counter("snug_loops_total", "Loops finished.").Add({});
  Counters& errors =
      make.Counter("snug_errors_total", "Loops that met an error, by the most serious one.");
  Counters& attempts =
      make.Counter("snug_feed_attempts_total", "Lists, watches and fetches begun.");
  Counters& failures =
      make.Counter("snug_feed_failures_total", "Lists, watches and fetches that failed.");
  Counters& rejected =
      make.Counter("snug_feed_rejected_objects_total", "Objects skipped as unreadable.");
  Counters& expired =
      make.Counter("snug_feed_expirations_total", "Lists begun again because the server said 410.");
  Counter& requests =
      make.Counter("snug_api_requests_total", "Requests to the API server.").Add({});
  Counters& faults =
      make.Counter("snug_api_faults_total", "Trouble on the way to the API server, by kind.");
  Counters& writes = make.Counter("snug_writes_total", "Writes to the API server.");
  std::array<std::array<Counter*, 2>, kWriteNames.size()> write_counts;  // by kind and success
  Gauges& backlog = make.Gauge("snug_write_backlog", "Requests waiting for their turn.");
  Counters& kills = make.Counter("snug_oom_kills_total", "OOM kills and memory evictions.");
  Counters& dropped = make.Counter("snug_samples_dropped_total", "Usage samples not counted.");
  Counter& empty_metrics = make.Counter("snug_empty_metrics_replies_total",
                                        "Fetches that had no usage, although pods ran.")
                               .Add({});
  Gauge& unreadable =
      make.Gauge("snug_unreadable_checkpoints", "Checkpoints left alone as unreadable.").Add({});
  Gauge& leader = make.Gauge("snug_leader", "1 while this replica does the work.").Add({});

  // As Go's client library exports them.
  Counter& cpu = make.Counter("process_cpu_seconds_total", "User and system CPU time.").Add({});
  Gauge& resident = make.Gauge("process_resident_memory_bytes", "Resident memory.").Add({});
};

Telemetry::Telemetry() : series_(std::make_unique<Series>()) {
  Series& series = *series_;
  series.make.Gauge("snug_build_info", "Always 1.").Add({{"version", kVersion}}).Set(1);
  series.make.Gauge("process_start_time_seconds", "When the process started.")
      .Add({})
      .Set(static_cast<double>(absl::ToUnixSeconds(absl::Now())));
  // Series that alerts depend on exist from the start, so that their first rise shows.
  for (const char* type : kErrorNames) series.errors.Add({{"type", type}});
  series.kills.Add({{"outcome", "counted"}});
  for (size_t kind = 0; kind < kWriteNames.size(); ++kind) {
    for (const int ok : {0, 1}) {
      series.write_counts[kind][ok] =
          &series.writes.Add({{"kind", kWriteNames[kind]}, {"result", ok == 1 ? "ok" : "error"}});
    }
  }
  for (const std::string_view mode : std::span(engine::kUpdateModeNames).subspan(1)) {
    for (int bits = 0; bits < 8; ++bits) {
      for (const std::string api : {"v1beta1", "v1beta2", "v1"}) {
        Gauge& gauge = series.vpas.Add({{"update_mode", std::string(mode)},
                                        {"has_recommendation", LabelOf((bits & 4) != 0)},
                                        {"matches_pods", LabelOf((bits & 2) != 0)},
                                        {"unsupported_config", LabelOf((bits & 1) != 0)},
                                        {"api", api}});
        if (api == "v1") series.vpa_counts.push_back(&gauge);
      }
    }
  }
}

Telemetry::~Telemetry() = default;

std::string Telemetry::Render() const {
  if (rusage usage = {}; getrusage(RUSAGE_SELF, &usage) == 0) {
    RaiseTo(series_->cpu, absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                                                absl::DurationFromTimeval(usage.ru_stime)));
  }
  std::ifstream statm("/proc/self/statm");
  if (double size = 0, pages = 0; statm >> size >> pages) {
    series_->resident.Set(pages * static_cast<double>(sysconf(_SC_PAGESIZE)));
  }
  return prometheus::TextSerializer().Serialize(series_->registry.Collect());
}

prometheus::Registry& Telemetry::registry() { return series_->registry; }

QualityMetrics& Telemetry::quality() { return series_->quality; }

void Telemetry::ObserveStep(std::string_view step, absl::Duration took, absl::Time now) {
  const prometheus::Labels labels = {{"step", std::string(step)}};
  for (Histograms* family : {&series_->execution, &series_->steps}) {
    family->Add(labels, series_->step_bounds).Observe(absl::ToDoubleSeconds(took));
  }
  series_->activity.Add(labels).Set(absl::ToDoubleSeconds(now - absl::UnixEpoch()));
  LOG_IF(WARNING, took > kSlowStep && step != "total")
      << "Step " << step << " took " << absl::Trunc(took, absl::Milliseconds(1));
}

void Telemetry::ObserveFirstRecommendation(absl::Duration vpa_age) {
  series_->first_recommendation.Observe(absl::ToDoubleSeconds(vpa_age));
}

void Telemetry::CountMetricsResponse(bool ok) {
  series_->responses.Add({{"is_error", LabelOf(!ok)}, {"client_name", "default-metrics-client"}})
      .Increment();
}

std::function<void(std::string_view, absl::StatusCode)> Telemetry::CallCounter() {
  Counters& calls = series_->make.Counter("snug_grpc_calls_total", "Finished gRPC calls.");
  return [&calls](std::string_view method, absl::StatusCode code) {
    calls.Add({{"method", std::string(method)}, {"code", absl::StatusCodeToString(code)}})
        .Increment();
  };
}

void Telemetry::CountEmptyMetrics() { series_->empty_metrics.Increment(); }

void Telemetry::CountWrite(Write what, bool ok) {
  series_->write_counts[static_cast<int>(what)][ok ? 1 : 0]->Increment();
}

void Telemetry::CountKill(std::string_view outcome) {
  series_->kills.Add({{"outcome", std::string(outcome)}}).Increment();
}

void Telemetry::NoteError(Error error) { error_ = std::min(error, error_.value_or(error)); }

void Telemetry::SetFeed(const kube::FeedStats& stats) {
  const prometheus::Labels labels = {{"feed", stats.name}};
  RaiseTo(series_->attempts.Add(labels), static_cast<double>(stats.attempts));
  RaiseTo(series_->failures.Add(labels), static_cast<double>(stats.failures));
  RaiseTo(series_->rejected.Add(labels), static_cast<double>(stats.rejected));
  RaiseTo(series_->expired.Add(labels), static_cast<double>(stats.expired));
}

void Telemetry::SetClient(const kube::Client& client) {
  std::map<std::string_view, kube::FeedStats> sums;
  for (const kube::FeedStats& feed : client.feeds()) {
    const kube::FeedStats sum = sums[feed.name];
    sums[feed.name] = {feed.name, sum.attempts + feed.attempts, sum.failures + feed.failures,
                       sum.rejected + feed.rejected, sum.expired + feed.expired};
  }
  for (const auto& [name, sum] : sums) SetFeed(sum);

  const kube::ClientStats stats = client.stats();
  RaiseTo(series_->requests, static_cast<double>(stats.requests));
  for (const auto& [kind, total] : {std::pair("retry_after", stats.retry_afters),
                                    std::pair("transport", stats.transport_failures),
                                    std::pair("unauthorized", stats.unauthorized),
                                    std::pair("connection_dropped", stats.connection_drops)}) {
    RaiseTo(series_->faults.Add({{"kind", kind}}), static_cast<double>(total));
  }
}

void Telemetry::SetDroppedSamples(std::string_view reason, int64_t total) {
  RaiseTo(series_->dropped.Add({{"reason", std::string(reason)}}), static_cast<double>(total));
}

void Telemetry::SetVpaCounts(const VpaCounts& counts) {
  series_->histories.Set(static_cast<double>(counts.histories));
  for (size_t i = 0; i < series_->vpa_counts.size(); ++i) {
    const size_t mode = i / 8 + 1;
    const auto count = [&](size_t of) { return counts.vpas[of][i / 4 % 2][i / 2 % 2][i % 2]; };
    series_->vpa_counts[i]->Set(count(mode) +
                                (engine::kUpdateModeNames[mode] == "Recreate" ? count(0) : 0));
  }
}

void Telemetry::SetBacklog(Write what, size_t requests) {
  series_->backlog.Add({{"kind", kWriteNames[static_cast<int>(what)]}})
      .Set(static_cast<double>(requests));
}

void Telemetry::SetUnreadableCheckpoints(int64_t count) {
  series_->unreadable.Set(static_cast<double>(count));
}

void Telemetry::SetLeader(bool leading) { series_->leader.Set(leading ? 1 : 0); }

void Telemetry::EndLoop(absl::Duration longest_pause) {
  const double seconds = absl::ToDoubleSeconds(longest_pause);
  series_->pauses.Add({{"since", "last_loop"}}).Set(seconds);
  Gauge& ever = series_->pauses.Add({{"since", "start"}});
  ever.Set(std::max(ever.Value(), seconds));
  series_->quality.Flush();
  if (const std::optional<Error> error = std::exchange(error_, std::nullopt)) {
    series_->errors.Add({{"type", kErrorNames[static_cast<int>(*error)]}}).Increment();
  }
  series_->loops.Increment();
}

}  // namespace vpa::recommender
