#include "recommender/inputs/live_signals.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "usage/promql.h"
#include "usage/signals.h"

namespace vpa::recommender {
namespace {

constexpr int kLoopsBetweenPolls = 5;
constexpr int kLoopsToTrustAnswer = 15;

bool IsGuarded(const TrackedPod* pod) {
  return pod != nullptr && std::ranges::any_of(pod->group->vpas, [](const Vpa* vpa) {
           return vpa->workload().guarded();
         });
}

std::string Or(const std::string& given, const char* usual) {
  return given.empty() ? usual : given;
}

}  // namespace

LiveSignals::LiveSignals(kube::Client& client, const Options& options, const Cluster& cluster)
    : loop_(client.loop()),
      options_(options),
      cluster_(cluster),
      stats_(client.RegisterFeed("live_signals")),
      pod_label_(Or(options.live_signals->schema.pod_label, "pod")),
      container_label_(Or(options.live_signals->schema.container_label, "container")) {}

void LiveSignals::BeginLoop() {
  if (loops_++ % kLoopsBetweenPolls != 0) return;
  bool needed = false;
  cluster_.ForEachVpa([&](const Vpa& vpa) { needed |= vpa.workload().guarded(); });
  if (!needed) return;
  if (!client_) {
    usage::PrometheusServer server = options_.live_signals->server;
    server.patience = absl::ZeroDuration();  // the next poll tries again
    auto client = usage::PrometheusClient::Create(loop_, server, {});
    LOG_IF_EVERY_N_SEC(WARNING, !client.ok(), 600)
        << "--live-signals: " << client.status().message();
    if (!client.ok()) return;
    client_ = *std::move(client);
  }
  for (const Signal signal : {kThrottled, kWithoutCache, kRss}) {
    if (!polls_[signal].query.active()) Ask(signal);
  }
}

std::string LiveSignals::QueryFor(Signal signal) const {
  namespace promql = usage::promql;
  const usage::PrometheusSchema& schema = options_.live_signals->schema;
  std::string matchers = promql::And(absl::StrCat(container_label_, R"(!="")"), schema.filters);
  if (!schema.job.empty()) absl::StrAppend(&matchers, ",", promql::Is("job", schema.job));
  if (!options_.ns.empty()) {
    absl::StrAppend(&matchers, ",", promql::Is(schema.namespace_label, options_.ns));
  }
  const auto select = [&](std::string_view metric) {
    return absl::StrCat(metric, "{", matchers, "}");
  };
  const auto each = [&](std::string_view values) {
    return absl::StrFormat("max by (%s, %s, %s) (%s)", schema.namespace_label, pod_label_,
                           container_label_, values);
  };
  if (signal == kThrottled) {
    return each(absl::StrFormat("rate(%s[5m]) / rate(%s[5m]) >= 0", select(usage::kThrottledMetric),
                                select(usage::kPeriodsMetric)));
  }
  if (signal == kRss) return each(select(usage::kRssMetric));
  return absl::StrFormat("%s - (%s or %s)", each(select(schema.memory_metric)),
                         each(select(usage::kActiveFileMetric)), each(select(usage::kCacheMetric)));
}

void LiveSignals::Ask(Signal signal) {
  Poll& poll = polls_[signal];
  ++stats_.attempts;
  poll.arrived = 0;
  poll.query = client_->Run(
      {"query", {{"query", QueryFor(signal)}}},
      [this, signal, asked_at = loops_](const usage::Series& series) {
        Read(series, signal, asked_at);
      },
      [this, &poll, signal, asked_at = loops_](const absl::StatusOr<usage::Reply>& reply) {
        stats_.failing = !reply.ok();
        if (!reply.ok()) {
          ++stats_.failures;
          LOG_EVERY_N_SEC(WARNING, 600)
              << "Cannot read throttling and page cache from Prometheus, so the guards go by usage "
                 "alone: "
              << reply.status().message();
          return;
        }
        LOG_IF_EVERY_N_SEC(WARNING, signal == kWithoutCache && poll.arrived == 0, 3600)
            << "--live-signals: Prometheus has no page cache series for the adaptive VPAs' pods; "
               "check that it keeps "
            << usage::kActiveFileMetric << " or " << usage::kCacheMetric
            << ", and the --container-*-label flags";
        poll.asked_at = asked_at;
        poll.answered_at = loops_;
      });
}

void LiveSignals::Read(const usage::Series& series, Signal signal, int32_t asked_at) {
  const std::string_view ns = series.Label(options_.live_signals->schema.namespace_label);
  const std::string_view pod = series.Label(pod_label_);
  const std::string_view container = series.Label(container_label_);
  TrackedPod* const tracked = cluster_.FindPod(ns, pod);
  if (!IsGuarded(tracked) || std::ranges::count(tracked->containers->names, container) == 0) return;
  series.ForEachPoint([&](int64_t /*time_ms*/, double value) {
    PodSignals::Container& own = tracked->signals.FindOrAdd(container);
    own.values[signal] = value;
    own.asked_at[signal] = asked_at;
    ++polls_[signal].arrived;
  });
}

std::optional<double> LiveSignals::Find(const PodSignals::Container& own, Signal signal) const {
  const Poll& poll = polls_[signal];
  const bool good = poll.asked_at > 0 && own.asked_at[signal] >= poll.asked_at &&
                    loops_ - poll.answered_at <= kLoopsToTrustAnswer;
  return good ? std::optional(own.values[signal]) : std::nullopt;
}

void LiveSignals::AddTo(const TrackedPod& pod, std::string_view container,
                        model::Observation& observed) const {
  const PodSignals::Container* const heard = pod.signals.Find(container);
  if (heard == nullptr) return;
  const auto find = [&](Signal signal) { return Find(*heard, signal); };
  observed.SetThrottled(find(kThrottled).value_or(model::kMissing));
  // What has come since the poll counts as cache until the next. The other way round, one fast
  // refill would pass for the container's own memory.
  const int64_t bytes = observed.usage[model::kMemory];
  if (const std::optional<double> own = find(kWithoutCache); own && bytes >= 0) {
    const int64_t cache = bytes - model::ToAmount(*own);
    observed.SetCache(bytes -
                      usage::WithoutCache(bytes, cache, model::ToAmount(find(kRss).value_or(0))));
  }
}

}  // namespace vpa::recommender
