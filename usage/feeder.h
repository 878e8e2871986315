// Plays stored samples into a workload, as the service would have seen them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/pod.h"
#include "model/workload.h"
#include "usage/trace.h"

namespace vpa::usage {

// Pods join as their samples appear and leave when those stop. Nothing that it does depends on
// samples that it has yet to be given.
class Feeder {
 public:
  // `workload` must outlive it. `spacing_ms` is the distance between samples, if that is known.
  explicit Feeder(model::Workload& workload, int64_t spacing_ms = 0);

  // Times never fall, and a container of a pod has one sample for each. Returns the time that the
  // sample was taken to cover: the usual distance between its pod's samples so far.
  int64_t Add(int64_t time_ms, std::string_view pod, std::string_view container,
              const Reading& usage);
  // Call it after all the samples of one time.
  void EndStep();

 private:
  struct Track {
    std::string container;
    int64_t last_ms = 0;
    int64_t gap_ms = 0;   // before that sample; 0 if it was the first
    int64_t seen_at = 0;  // by `watched_ms_`
  };
  struct LivePod {
    explicit LivePod(std::string_view name) : pod(name) {}
    model::Pod pod;
    std::vector<Track> tracks;
  };

  void Join(LivePod& live);

  model::Workload& workload_;
  const int64_t longest_cover_ms_;
  std::map<std::string, LivePod, std::less<>> pods_;
  int64_t time_ms_ = -1;
  int64_t spacing_ms_;  // the latest; 0 until there is one
  // A clock that all but stops during gaps in the whole workload's samples.
  int64_t watched_ms_ = 0;
  int64_t next_loop_at_ = 0;
};

}  // namespace vpa::usage
