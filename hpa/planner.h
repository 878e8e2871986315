// Finds the pod size that costs least under an HPA, and the next step toward it.
#pragma once

#include <cstdint>
#include <vector>

#include "hpa/load.h"
#include "model/resource.h"

namespace vpa::hpa {

// A step changes what a metric divides by, and the replicas, by at most this factor. It may go as
// far as the second while the replicas keep within the first, as at minReplicas.
inline constexpr double kStep = 1.4;
inline constexpr double kLongStep = 2;
// Nothing is cut, and nothing grows merely to save, on a shorter history.
inline constexpr int kLeastHours = 24;

// Why the pods get their size. It is stored, so add at the end.
enum class Reason : uint8_t { kShortHistory, kFits, kNearMax, kCheaper, kStarved };

// What the containers have and may get, in the order of the Load's.
struct Pod {
  // For a resource that no metric counts, what it is going to be.
  Sizes requests;
  Sizes least;
  Sizes most;
  // The most CPU that any of its containers has been seen to use.
  model::Amount busiest = 0;
};

struct Plan {
  Reason reason = Reason::kFits;
  // Both are the present requests if those suit the HPA.
  Sizes goal;
  Sizes next;
  // Whether it is still on its way, though it may have to wait.
  bool moving = false;
};

// The most replicas that the peak may call for, and be clear of maxReplicas.
double MostClearReplicas(const Hpa& hpa);
// Whether the pods should grow without waiting their turn.
bool IsUrgent(const Load& load, const Pod& pod);
// `moving` is the last plan's.
Plan MakePlan(const Load& load, const Pod& pod, bool moving);

}  // namespace vpa::hpa
