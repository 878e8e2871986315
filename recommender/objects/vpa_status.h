// A VPA's status: what is stored, what should be, and whether the difference is worth a write.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "base/interned.h"
#include "engine/advice.h"
#include "kube/value.h"
#include "model/resource.h"
#include "recommender/objects/conditions.h"

namespace vpa::recommender {

inline constexpr std::string_view kRecommendationProvided = "RecommendationProvided";

// Only as much as comparing needs.
struct VpaStatus {
  enum Kind : uint8_t { kTarget, kUncappedTarget, kLowerBound, kUpperBound };
  static constexpr int64_t kAbsent = -1;

  struct Container {
    Interned name;
    // By kind and resource, in thousandths of a core or byte.
    std::array<model::PerResource<int64_t>, 4> values = {
        {{kAbsent, kAbsent}, {kAbsent, kAbsent}, {kAbsent, kAbsent}, {kAbsent, kAbsent}}};
  };

  static VpaStatus Read(kube::Value status);

  std::vector<Container> containers;
  Conditions conditions;
  int64_t observed_generation = kAbsent;
  // False if `recommendation` is absent, or names a resource that we would not.
  bool complete = false;
};

// What the status should say besides the recommendation.
struct StatusFacts {
  int64_t generation = 0;
  bool has_pods = false;
  std::string_view target_problem;  // empty if none
  bool fetching_history = false;
  std::span<const std::string> annotation_problems;
};

// Keeps the conditions of `stored` that others set, and the times of those that stay.
VpaStatus ComposeStatus(const engine::Advice& advice, const StatusFacts& facts,
                        const VpaStatus& stored, absl::Time now);

enum class Change : uint8_t {
  kNone,    // or only bounds, by less than the tolerance
  kBounds,  // only bounds
  kMore,
};
// An absent observedGeneration is no change, since older CRDs prune it.
Change Compare(const VpaStatus& stored, const VpaStatus& wanted, double tolerance);

// Shows or hides the condition FetchingHistory.
void SetFetchingHistory(Conditions& conditions, bool fetching, absl::Time now);
// The merge patch that stores these and leaves the recommendation as it is.
std::string ConditionsPatch(const Conditions& conditions);

// The JSON patch that stores `status`, which was composed from `advice`.
std::string StatusPatch(const VpaStatus& status, const engine::Advice& advice);

// The Advice::scaling that a status was written with.
engine::Step ScalingOf(const Conditions& conditions);
inline bool IsSizedForHpa(const VpaStatus& status) {
  const engine::Step step = ScalingOf(status.conditions);
  return step != engine::Step::kEstimate && step != engine::Step::kHpaUnknown;
}

}  // namespace vpa::recommender
