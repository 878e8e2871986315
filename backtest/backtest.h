// Compares today's requests with what each policy would have set, on past usage.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "backtest/scaled.h"
#include "backtest/score.h"
#include "engine/settings.h"
#include "usage/trace.h"

namespace vpa::backtest {

struct Options {
  engine::Options engine;
  // Each workload's, but for the policy. Called on any thread.
  std::function<engine::Settings(const usage::WorkloadTrace&)> settings = [](const auto&) {
    return engine::Settings();
  };
  // At least one.
  std::vector<policy::Kind> policies = {policy::kKinds.begin(), policy::kKinds.end()};
  // Whether the policies know of the HPAs in the trace, which are simulated either way.
  bool with_hpas = false;
  // This much of the start of each container's history is not scored.
  absl::Duration warm_up = absl::Hours(24);
  // The most points in a container's timeline; 0 for no timelines.
  int timeline_points = 0;
  int threads = 1;

  // These two are called on any thread, one call at a time.
  // If set, gets the recommendations of the first policy as CSV, in pieces.
  std::function<void(std::string_view)> emit;
  std::function<void(double fraction)> progress = [](double) {};
};

// The highest values of any pod over a slice of time, in cores and bytes. NaN where there is none.
using Series = model::PerResource<std::vector<float>>;

struct Timeline {
  // Point i is the slice that starts at start_ms + i * step_ms.
  int64_t start_ms = 0;
  int64_t step_ms = 0;
  Series usage;
  std::vector<Series> requests;  // as in Result::contenders
};

struct ContainerResult {
  std::string name;
  std::vector<Score> scores;  // as in Result::contenders
  Timeline timeline;
};

struct WorkloadResult {
  std::string ns;
  std::string name;
  std::vector<Score> scores;
  std::vector<ContainerResult> containers;
  // Null and empty unless it has an HPA.
  std::shared_ptr<const hpa::Hpa> hpa;
  std::vector<Replicas> replicas;  // as in Result::contenders
};

struct Result {
  // "today", for the trace's own requests, and then the policies.
  std::vector<std::string_view> contenders;
  std::vector<Score> totals;
  std::vector<WorkloadResult> workloads;  // as in the trace

  bool with_hpas = false;  // as in Options
  int64_t rows = 0;
  int64_t containers = 0;
  absl::Time first = absl::InfiniteFuture();
  absl::Time last = absl::InfinitePast();
};

// Takes a history in parts, so that all of it need never be in memory. The result depends neither
// on the parts nor on the number of threads.
class Backtest {
 public:
  explicit Backtest(Options options);

  // Each workload is in one part only.
  void Add(const usage::Trace& trace);
  Result Finish() &&;

 private:
  const Options options_;
  Result result_;
};

// The backtest of a whole trace.
Result Run(const usage::Trace& trace, const Options& options);

}  // namespace vpa::backtest
