// A recommendation with the reasons for it, as plain data that outlives the model it came from.
//
// The gRPC module shares these types without linking any of our code, so they have no out-of-line
// members. explain/explain.h has the functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "engine/advice.h"
#include "model/resource.h"
#include "policy/settings.h"

namespace vpa::explain {

// Amounts are in millicores or bytes.
struct Bucket {
  model::Amount start = 0;
  model::Amount end = 0;
  // Of the whole decayed weight, from 0 to 1.
  double share = 0;
};

struct Kill {
  absl::Time time;
  // The memory peak that it counted as; 0 if it was reported too late to count.
  model::Amount bumped_bytes = 0;
};

struct Resource {
  // The final values.
  model::Amount target = 0;
  model::Amount lower = 0;
  model::Amount upper = 0;
  model::Amount uncapped_target = 0;
  // The target as the VPA's status spells it.
  std::string target_quantity;
  // How much history there is; 1 is about a day.
  double confidence = 0;

  // The policy's part: `estimate` is `usage` plus the fraction `margin` of it.
  std::string basis;              // a stable name for what `usage` is, such as "percentile"
  std::string basis_description;  // completes "the target rests on ..."
  double percentile = 0;          // from 0 to 1; 0 unless that is the basis
  model::Amount usage = 0;
  double margin = 0;
  model::Amount estimate = 0;

  // Then come this container's share of the pod's floor and rounding, which give
  // `uncapped_target`, and then the caps. A cap that decided the target equals it.
  model::Amount floor = 0;
  engine::Step decided_by = engine::Step::kEstimate;
  std::string bound_by;  // the node, LimitRange or quota, if one decided
  // Before all of those come the safety guards: the last that changed the target, if any did.
  engine::Adjustment guard;
  // What the limit should be raised to, where it does not follow the request; else 0.
  model::Amount higher_limit = 0;

  // Adjacent buckets from the lowest occupied to the highest: of CPU samples, or of memory peaks.
  std::vector<Bucket> histogram;
};

struct Container {
  std::string name;
  // Of CPU samples. The times are infinitely past if there are none.
  absl::Time first_sample = absl::InfinitePast();
  absl::Time last_sample = absl::InfinitePast();
  int64_t samples = 0;
  // The latest few, oldest first.
  std::vector<Kill> kills;
  // Empty for a resource that is not controlled.
  model::PerResource<std::optional<Resource>> resources;
};

struct Explanation {
  policy::Kind policy = {};
  std::optional<policy::Risk> risk;   // if the policy uses one
  std::vector<Container> containers;  // sorted by name
};

}  // namespace vpa::explain
