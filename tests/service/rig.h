// The real Recommender on a simulated clock and a fake API server, seen from outside.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "api/backend.h"
#include "engine/workload.h"
#include "recommender/options.h"
#include "tests/model/fixture.h"
#include "tests/service/fake_api_server.h"
#include "tests/service/objects.h"
#include "tests/service/simulated_clock.h"

namespace vpa::recommender {

using model::kGi;
using model::kMi;

inline constexpr FakeApiServer::Filter kMetricsFetches = {"list", kPodMetrics};
inline constexpr FakeApiServer::Filter kStatusWrites = {"patch", kVpaStatusResource};
inline constexpr FakeApiServer::Filter kSaves = {"write", kCheckpointResource};

// VPAs are named as in the namespace kShop, and what is read is of their container "app".
class Rig {
 public:
  Rig();
  ~Rig();

  // --- The cluster.

  // A Deployment, its VPA, and one pod that uses 500m and 1Gi.
  void AddApp(std::string_view app);
  void SetUsage(std::string_view app, model::Amount millicores, model::Amount bytes);
  // Its pod restarts after an OOM kill.
  void Kill(std::string_view app);
  // As an earlier recommender left it, with a CPU target of 10m.
  void SetPublishedMemory(std::string_view vpa, model::Amount bytes);

  // --- The process. Each Start is a new one, with its own telemetry.

  // Takes no time.
  void Start();
  // Ends a second after the last of them.
  void RunLoops(int count);
  // Returns whether it was done within the time that the service gives it. The process lives on.
  bool Shutdown();
  void Crash();

  // --- What the API server holds.

  // In millicores or bytes; 0 if there is none.
  model::Amount Published(std::string_view vpa, model::Resource resource = model::kMemory,
                          std::string_view field = "target") const;
  bool HasCondition(std::string_view vpa, std::string_view type) const;
  std::vector<std::string> CheckpointNames() const;
  // totalSamplesCount of that checkpoint object; 0 if there is none.
  int64_t SavedSamples(std::string_view checkpoint) const;
  // What a process that started now would restore; never null.
  std::unique_ptr<engine::Workload> Saved(std::string_view vpa) const;
  // The reasons of the Events, by VPA and then by time.
  std::vector<std::string> EventReasons() const;

  // --- What the process tells.

  // `series` is spelt as in /metrics, with its labels. NaN if it is absent.
  double Metric(std::string_view series) const;
  // snug_oom_kills_total{outcome="counted"}, without the cost of rendering.
  int64_t CountedKills() const;
  absl::Status CheckHealth() const;
  // What the gRPC API would get.
  absl::StatusOr<api::WorkloadView> Find(std::string_view vpa) const;
  const model::History& history(std::string_view vpa) const;
  // The VPAs of which the API was told that they are gone.
  const std::vector<std::string>& removed() const;

  Options options;  // read by Start
  bool may_write = true;
  SimulatedClock clock{model::kStart};
  FakeApiServer server{clock.loop()};

 private:
  struct Process;

  std::unique_ptr<Process> process_;
};

}  // namespace vpa::recommender
