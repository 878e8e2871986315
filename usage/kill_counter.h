// Finds one container's OOM kills in kube-state-metrics, which counts only restarts and says how
// the last run ended.
#pragma once

#include <algorithm>
#include <cstdint>

namespace vpa::usage {

class KillCounter {
 public:
  // Takes each step in turn, and returns the kills in it. `restarts` is negative if it is not
  // known. `watched` is whether earlier steps had data, and so would have shown an earlier kill.
  int64_t Add(int64_t restarts, bool oom_killed, bool watched) {
    if (restarts < 0 && !oom_killed) return 0;
    int64_t kills = oom_killed && restarts_ >= 0 ? std::max<int64_t>(restarts - restarts_, 0) : 0;
    // The reason shows before the restart that follows it, if any does.
    const bool awaits_restart = kills == 0 && oom_killed && !oom_killed_ && watched;
    if (kills > 0 && awaited_) --kills;
    awaited_ = (awaits_restart && restarts == std::max<int64_t>(restarts_, 0)) ||
               (awaited_ && restarts == restarts_);
    restarts_ = restarts;
    oom_killed_ = oom_killed;
    return awaits_restart ? 1 : kills;
  }

 private:
  int64_t restarts_ = -1;
  bool oom_killed_ = false;
  bool awaited_ = false;  // the next restart is of a kill that has been counted
};

}  // namespace vpa::usage
