// Plays one workload's trace through the service's own model and policy.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "history/trace.h"
#include "model/options.h"
#include "model/pod.h"
#include "model/workload.h"
#include "policy/recommend.h"
#include "policy/settings.h"

namespace vpa::backtest {

// A sample as it is played.
struct Played {
  size_t container;  // an index into WorkloadTrace::containers
  const history::Sample& sample;
  // The time that it stands for: the usual distance between its pod's samples so far.
  int64_t covers_ms;
};

// Nothing that it does depends on samples that it has yet to play.
class Replay {
 public:
  // The arguments must outlive it.
  Replay(const history::WorkloadTrace& trace, const model::Options& model,
         const policy::Settings& settings, const policy::Options& policy);

  // Feeds the model all the samples of the next timestamp. Returns false if there are none left.
  bool Step(absl::FunctionRef<void(const Played&)> visit);
  // That timestamp.
  int64_t time_ms() const { return time_ms_; }

  // What the service would recommend now. Its histories are valid until the next step.
  policy::Recommendation Recommend() const;

 private:
  // One container of one pod.
  struct Track {
    size_t container = 0;
    int64_t last_ms = 0;
    int64_t gap_ms = 0;   // before that sample; 0 if it was the first
    int64_t seen_at = 0;  // by `watched_ms_`
  };
  struct LivePod {
    explicit LivePod(std::string_view name) : pod(name) {}
    model::Pod pod;
    std::vector<Track> tracks;
  };

  int64_t Feed(size_t container, const history::Sample& sample);
  void Join(LivePod& live);
  void DropSilentPods();

  const history::WorkloadTrace& trace_;
  const policy::Settings& settings_;
  const policy::Options& policy_;
  model::Workload workload_;
  std::vector<std::unique_ptr<LivePod>> pods_;  // as in the trace; null unless live
  std::vector<uint32_t> live_;
  std::vector<std::span<const history::Sample>> unplayed_;  // for each container

  int64_t time_ms_ = -1;
  int64_t cadence_ms_ = 0;  // the latest distance between samples; 0 until there is one
  // A clock that all but stops during gaps in the whole workload's samples.
  int64_t watched_ms_ = 0;
  int64_t next_loop_at_ = 0;
};

}  // namespace vpa::backtest
