// What a change of size does to an HPA's replicas, and which of the HPA's settings are worth a
// look.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "hpa/hpa.h"
#include "hpa/load.h"

namespace vpa::hpa {

// For where no pod tells how long a new one takes to be ready.
inline constexpr absl::Duration kUsualStartUp = absl::Minutes(2);

// Plain data, from a replay of the past demand.
struct Outlook {
  struct Target {
    size_t metric;
    double target;
    // The utilization that the steepest rise brings before new pods are ready: today, and then.
    double worst_today;
    double worst;
    Outcome outcome;
  };
  struct Max {
    int32_t max;
    Outcome outcome;  // with today's pods
  };

  int hours = 0;
  absl::Duration start_up;
  // With today's pods, the targets, and the size that further steps lead to.
  Outcome today;
  Outcome next;
  Outcome goal;
  // By metric: today's, in the last hour.
  std::vector<double> utilization;
  // Proposals. They are safe at all three sizes, and their outcomes are at the goal.
  std::vector<Target> targets;
  // Instead of larger pods, if today's come too close to the maximum.
  std::optional<Max> max;
  // The share of the goal's cost that is there only for minReplicas.
  double cost_of_min = 0;
};

// `load` must not be empty.
Outlook LookAhead(const Load& load, const Sizes& today, const Sizes& next, const Sizes& goal,
                  absl::Duration start_up);

}  // namespace vpa::hpa
