// A workload's history, split at the time when its change took effect.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "model/resource.h"
#include "usage/trace.h"
#include "verify/promise.h"

namespace vpa::verify {

// A pod that is Pending for less than this may only be waiting for an image or a new node.
inline constexpr absl::Duration kStuck = absl::Minutes(10);

// What a trace lacks, for one namespace: counts by pod, and then by the end of a step in Unix
// milliseconds. Empty optionals were not seen.
struct PodEvents {
  using Counts = std::map<std::string, std::map<int64_t, int64_t>, std::less<>>;

  std::optional<Counts> restarts;
  std::optional<Counts> stuck;  // the steps at which a pod had been Pending for kStuck
};

// Of the pods of one size.
struct Tally {
  double pod_days = 0;
  int64_t kills = 0;
  int64_t kills_where_cut = 0;  // in the containers whose memory the change cut
  int64_t restarts = 0;
  double stuck_share = 0;  // of the time, with some pod Pending
};

// One measure's mean since the change, and its mean at the same times before it: on the same day
// of the week where the history has that, and else on any day.
struct Comparison {
  double before = 0;
  double after = 0;
  absl::Duration span;  // of the steps compared
  // If false, most times of day had no history, and `before` is the mean of all that there is.
  bool same_times = false;
};

struct History {
  // False if no pod's requests are known, so that old pods cannot be told from new ones.
  bool has_requests = false;
  bool has_restarts = false;
  bool has_stuck = false;
  // The end of the first step in which a pod ran with the new size.
  std::optional<absl::Time> since;
  // For how long such pods have been seen: for a job, from the first run to the last.
  absl::Duration observed;
  bool old_pods_remain = false;

  // Old pods until `since`, and new pods from then on. So in a rollout that is stuck, the old pods
  // neither hide the new ones' troubles nor add to them.
  Tally before;
  Tally after;
  // Since the plan, of pods that never ran long enough to be measured. Their size is not known.
  int64_t unmeasured_restarts = 0;

  // These leave out the first 15 minutes, and are absent unless both sides have data.
  // The share of CFS periods, in the container where it rose most.
  std::optional<Comparison> throttled;
  // These also leave out the steps at which old pods still ran.
  std::optional<Comparison> pods;
  std::optional<Comparison> at_max;                         // the share of the time
  std::optional<Comparison> cores;                          // used by all pods
  model::PerResource<std::optional<Comparison>> requested;  // in cores and bytes
};

// `step` is the resolution of the trace and the events. `max_replicas` is 0 without an HPA.
History SplitHistory(const Promise& promise, const usage::WorkloadTrace& trace,
                     const PodEvents& events, absl::Duration step, int32_t max_replicas);

}  // namespace vpa::verify
