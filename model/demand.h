// One container's usage summed over all pods. An HPA keeps each pod's usage level, but not this.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "histogram/instant.h"
#include "model/demand_record.h"
#include "model/learner.h"

namespace vpa::model {

class Demand {
 public:
  // From five-minute means, in millicores and bytes.
  struct Hour {
    float pods = 0;
    // Of all pods together: the mean, the peak, and the steepest rise within ten minutes.
    float cpu = 0;
    float cpu_peak = 0;
    float rise_from = 0;
    float rise_to = 0;
    // Of the average pod.
    float memory = 0;
    float memory_peak = 0;
  };

  // The sample stands for the time since that container's `previous` one, so pods need not be
  // sampled together. They must come within a few minutes of the order of their times.
  void Add(const Learner::Sample& sample, Instant previous, Instant now);
  // Takes the hours that it lacks, and the approach if it has none.
  void Absorb(const DemandRecord& other);

  // `hour` counts from 1970. Empty if too little of it was seen.
  std::optional<Hour> At(int64_t hour) const;
  int64_t last_hour() const { return record_.minute / 60; }
  const DemandRecord& record() const { return record_; }
  Approach& approach() { return record_.approach; }

 private:
  // Five minutes that may still get samples. Sums are over seconds.
  struct Slot {
    int64_t index = 0;
    float pods = 0;
    float cpu = 0;
    float memory = 0;
    // The part of `cpu` that came from pods that had just started.
    float starting_cpu = 0;
    // The seconds of it that some sample stands for.
    int16_t from = INT16_MAX;
    int16_t to = 0;
  };

  void CloseSlotsBefore(int64_t index);
  void Close(const Slot& slot);
  // Null if it is too old to keep.
  DemandRecord::Cells* CellsOf(int64_t hour);
  void MoveTo(int64_t minute);

  DemandRecord record_;
  std::vector<Slot> open_;  // by index
  int64_t first_open_ = 0;
  // The last slot that was covered to its end.
  int64_t covered_ = -1;
  // The CPU of the two slots before `first_open_`, the later first; negative where not known.
  std::array<float, 2> before_ = {-1, -1};
  // The hour that slots are closing into, and how many have given it their means.
  int64_t filling_ = -1;
  Hour hour_;
  int slots_ = 0;
  // Seconds between a pod's samples: the usual, and the least since a slot last closed.
  int32_t spacing_ = 60;
  int32_t least_spacing_ = INT32_MAX;
  int late_samples_ = 0;  // in a row
};

}  // namespace vpa::model
