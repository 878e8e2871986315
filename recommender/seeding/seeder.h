// Gives VPAs their past from Prometheus, in the background, a namespace at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "net/event_loop.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"
#include "recommender/telemetry/telemetry.h"
#include "usage/prometheus_client.h"
#include "usage/survey.h"

namespace vpa::recommender {

class Seeder {
 public:
  // `options.prometheus` is set. `changed` is told of each VPA that stops waiting or gains history.
  Seeder(net::EventLoop& loop, const Options& options, Cluster& cluster, Telemetry& telemetry,
         std::function<void(Vpa&)> changed);
  ~Seeder();

  // For a VPA whose past is undecided. If it has no checkpoint, it waits for Prometheus as soon as
  // its selector is known.
  void Decide(Vpa& vpa, bool has_checkpoint);
  // Call once per loop.
  void MarkOverdue();

 private:
  struct Request {
    std::weak_ptr<Vpa> vpa;
    net::SteadyTime since;
  };
  struct Backlog {
    std::vector<Request> requests;
    net::SteadyTime due;
    absl::Duration pause;  // after the last failure
  };
  struct Load;

  void StartNext();
  // Runs the load's next step in a later turn of the loop.
  void ContinueWith(void (Seeder::*step)());
  void StartMatching(usage::Survey survey);
  void MatchPods();
  void LoadBatch();
  // `end` is the index of the first request after the batch.
  void MergeBatch(size_t end);
  // Batches that were merged stay so. The other VPAs are released, tried again, or both.
  void Fail(const absl::Status& status);
  void ReleaseFailed();
  void Finish();
  void Release(const Request& request);

  net::EventLoop& loop_;
  const Options& options_;
  Cluster& cluster_;
  const std::function<void(Vpa&)> changed_;
  const usage::PrometheusHooks hooks_;
  std::unique_ptr<usage::PrometheusClient> client_;
  std::map<std::string, Backlog> backlogs_;  // by namespace
  std::unique_ptr<Load> load_;
  net::Pending timer_;
};

}  // namespace vpa::recommender
