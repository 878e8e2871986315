#include "bench/shapes.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::bench {
namespace {

TEST(ShapesTest, AdaptiveIsNoLessSafeThanClassic) {
  for (const uint64_t seed : {2, 3}) {  // the tuner uses 1
    const usage::Trace trace = MakeShapes(seed);
    const auto run = [&](policy::Kind kind) {
      return backtest::Run(trace, ShapeOptions({.policies = {kind}}));
    };
    EXPECT_THAT(FindLosses(run(policy::Kind::kClassic), run(policy::Kind::kAdaptive)),
                testing::IsEmpty())
        << seed;
  }
}

}  // namespace
}  // namespace vpa::bench
