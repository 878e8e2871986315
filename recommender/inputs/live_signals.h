// --live-signals: throttling and page cache from Prometheus, to go with each loop's samples.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "kube/client.h"
#include "model/observation.h"
#include "net/pending.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"
#include "usage/prometheus_client.h"

namespace vpa::recommender {

// No loop waits for Prometheus. Samples get the latest answer, until that is too old.
class LiveSignals {
 public:
  // `options.live_signals` is set. `client` only counts the queries among its feeds.
  LiveSignals(kube::Client& client, const Options& options, const Cluster& cluster);

  // Call once per loop.
  void BeginLoop();
  // Adds what is known of that container.
  void AddTo(const TrackedPod& pod, std::string_view container, model::Observation& observed) const;

 private:
  using Signal = PodSignals::Signal;
  using enum PodSignals::Signal;
  struct Poll {
    // The loops of the latest query that was answered in full.
    int32_t asked_at = 0;
    int32_t answered_at = 0;
    size_t arrived = 0;  // values, of the query under way
    net::Pending query;
  };

  std::string QueryFor(Signal signal) const;
  void Ask(Signal signal);
  void Read(const usage::Series& series, Signal signal, int32_t asked_at);
  // Nothing unless the latest whole answer is recent, and it or a later one had the value.
  std::optional<double> Find(const PodSignals::Container& own, Signal signal) const;

  net::EventLoop& loop_;
  const Options& options_;
  const Cluster& cluster_;
  kube::FeedStats& stats_;
  const std::string pod_label_;
  const std::string container_label_;
  std::unique_ptr<usage::PrometheusClient> client_;
  std::array<Poll, kSignals> polls_;
  int32_t loops_ = 0;
};

}  // namespace vpa::recommender
