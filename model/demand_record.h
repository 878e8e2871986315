// What is stored of one container's demand over all of a workload's pods.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/resource.h"

namespace vpa::model {

// Where the approach to a size that suits an HPA stands. Times are as DemandRecord::minute, and 0
// is never. Each container has a copy of the pod's part, so that each checkpoint is whole.
struct Approach {
  friend bool operator==(const Approach&, const Approach&) = default;

  // What all pods last had; the step that stands; and where the steps lead. The last two are 0 for
  // a resource that the HPA does not measure.
  Usage request = {};
  Usage target = {};
  Usage goal = {};
  // Room for the load that a pod gains by the step.
  Amount least_memory = 0;
  // It stayed as it was when the others took a step, and so is left alone until then.
  int64_t stuck_until = 0;
  // A native sidecar.
  int64_t sidecar = 0;

  // The pod's part. When its size or its step last changed, and when it was last planned for,
  // checked for danger, and seen to have an HPA.
  int64_t moved = 0;
  int64_t planned = 0;
  int64_t checked = 0;
  int64_t scaled = 0;
  // Stands for the HPA's settings at that plan.
  int64_t settings = 0;
  // An hpa::Reason.
  int64_t reason = 0;
  // Steps are under way, and go on for a smaller gain than it took to start them.
  int64_t moving = 0;

  // In the order that they are stored in, so add at the end.
  template <typename Self>
  static auto FieldsOf(Self& a) {
    return std::to_array({&a.request[0], &a.request[1], &a.target[0], &a.target[1], &a.goal[0],
                          &a.goal[1], &a.least_memory, &a.stuck_until, &a.sidecar, &a.moved,
                          &a.planned, &a.checked, &a.scaled, &a.settings, &a.reason, &a.moving});
  }
};

struct DemandRecord {
  static constexpr size_t kHours = 8 * 24;
  // The fields of Demand::Hour, in their order: 0 for none, else 1024 (ln(value) + 8).
  using Cells = std::array<uint16_t, 7>;

  // Oldest first, up to the hour that `minute` is in.
  std::vector<Cells> hours;
  // Minutes since 1970, at the start of the latest five that are recorded.
  int64_t minute = 0;
  // The most CPU that one pod has ever used, other than while starting.
  Amount busiest = 0;
  Approach approach;
};

}  // namespace vpa::model
