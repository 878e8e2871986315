// --live-signals: throttling and page cache from Prometheus, to go with each loop's samples.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/container/flat_hash_map.h"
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
  void AddTo(std::string_view ns, std::string_view pod, std::string_view container,
             model::Observation& observed) const;

 private:
  enum Signal : uint8_t { kThrottled, kWithoutCache, kRss, kSignals };
  // By a hash of namespace, pod and container. Only those that some guard will look at.
  using Values = absl::flat_hash_map<size_t, double>;
  struct Poll {
    Values values;
    int64_t answered_at = 0;  // a loop
    Values arriving;
    net::Pending query;
  };

  std::string QueryFor(Signal signal) const;
  void Ask(Signal signal);
  void Read(const usage::Series& series, Values& values) const;

  net::EventLoop& loop_;
  const Options& options_;
  const Cluster& cluster_;
  kube::FeedStats& stats_;
  const std::string pod_label_;
  const std::string container_label_;
  std::unique_ptr<usage::PrometheusClient> client_;
  std::array<Poll, kSignals> polls_;
  int64_t loops_ = 0;
};

}  // namespace vpa::recommender
