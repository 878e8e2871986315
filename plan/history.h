// One workload's past, in the engine and as the facts that a plan shows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "engine/workload.h"
#include "plan/plan.h"
#include "plan/subject.h"
#include "usage/trace.h"

namespace vpa::plan {

struct History {
  // Those that checkpoints give.
  static History Of(const engine::Workload& restored);

  struct Container {
    int64_t oom_kills = 0;
    // The share of CFS periods in the last day; 0 if that is not known.
    double throttled = 0;
    // Of memory other than page cache, in the last day; likewise.
    model::Amount day_peak = 0;
    // The highest sample of CPU.
    model::Amount cpu_peak = 0;
    // The requests that pods had in the last day, as far as they are known.
    std::vector<model::Usage> requests;
    Timeline timeline;
  };

  absl::Time first = absl::InfiniteFuture();
  absl::Time last = absl::InfinitePast();
  // Of all pods together; 0 if that is not known.
  absl::Duration pod_time;
  int32_t most_pods = 0;  // likewise
  // Whether a kill would have shown: the sizes came from kube-state-metrics, or a recommender
  // watched.
  bool shows_kills = false;
  std::map<std::string, Container, std::less<>> containers;
};

// The settings that a subject's engine needs before it is fed. Its sizes are to last.
engine::Settings SettingsFor(const Subject& subject);

// Plays `trace` into `workload`. Timelines get at most `points` each.
History Replay(const usage::WorkloadTrace& trace, int points, engine::Workload& workload);

}  // namespace vpa::plan
