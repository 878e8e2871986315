// Matchers for what a Rig shows.
#pragma once

#include "gmock/gmock.h"
#include "model/resource.h"

namespace vpa::recommender {

// The classic memory target for that peak: the end of its bucket, which is at most 5% and 10 MB
// higher, plus the margin of 15%.
inline testing::Matcher<model::Amount> IsTargetFor(model::Amount bytes) {
  return testing::AllOf(testing::Ge(bytes * 115 / 100),
                        testing::Le((bytes * 105 / 100 + 10'000'000) * 115 / 100));
}

}  // namespace vpa::recommender
