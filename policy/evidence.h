// What a container's history shows, as plain facts for the guards. An amount of 0 is none.
#pragma once

#include <array>
#include <cstdint>

#include "model/resource.h"
#include "model/size.h"

namespace vpa::policy {

// The targets that stand until the pod's next resize. Each of its containers has a copy of the
// pod's part, so that each checkpoint is whole.
struct Hold {
  enum Price : uint8_t { kRestart, kInPlace };
  friend bool operator==(const Hold&, const Hold&) = default;

  model::Usage target = {};
  // The target before, if pods that still have it are to be resized.
  model::Usage leaving = {};
  // The targets are those that classic left, and no resize has followed yet.
  bool inherited = false;
  // They were set on under a day of history.
  bool young = false;
  // Stands for the settings that they were set under; 0 at first.
  uint8_t settings = 0;

  // The pod's part. Times are as Evidence::minute, and 0 at first.
  int32_t minute = 0;
  // Until then, only a guard can cause a resize.
  int32_t quiet_until = 0;
  // By Price: what keeping the targets has cost lately.
  std::array<float, 2> regret = {};
  // Restarts, less an allowance for each day since.
  float restarts = 0;
};

// What the engine asks a history to keep for it, through restarts and while there is no pod.
struct Memo {
  Hold hold;
  // The latest.
  model::Size size;
  // The memory request that the workload's owner set, or else the first that was seen.
  model::Amount given_memory = 0;
};

struct Evidence {
  struct Cpu {
    // The most that was used for a quarter of an hour in the last four days.
    model::Amount busy = 0;
    // What the limit must be for the container to get out from under the one that starves it.
    model::Amount escape_limit = 0;
    // Starvation or throttling has shown any limit below this to be too low.
    model::Amount least_limit = 0;
  };
  struct Memory {
    // In the last 27 hours that it ran, and in the last eight days.
    model::Amount recent_peak = 0;
    model::Amount week_peak = 0;
    // A higher one that recurs, and is due in the next hours; or before a resize is likely.
    model::Amount due_soon = 0;
    model::Amount due_later = 0;
    // As fractions: the margin that a peak should get, and the least that will do.
    double margin = 0;
    double least_margin = 0;

    // What the kills of the last eight days call for, before any margin.
    model::Amount after_kills = 0;
    // How far kills may raise the request today.
    model::Amount growth_cap = 0;

    // The part of `week_peak` that is page cache.
    model::Amount cache = 0;
    // When its limit was raised, it took the same share of the new one at once.
    bool follows_limit = false;
    // It has never had room under its limit, and nothing tells whether that is cache.
    bool fills_limit = false;
  };

  // The time of the latest sample, in minutes since some time before any.
  int32_t minute = 0;
  // The length of the history. A gap counts for eight hours at most.
  int32_t minutes = 0;
  Cpu cpu;
  Memory memory;
  Memo memo;
};

}  // namespace vpa::policy
