#include "recommender/status/pending_events.h"

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "model/pod.h"
#include "model/workload.h"

namespace vpa::recommender {
namespace {

// The floor sets the CPU target, which makes it easy to move by exact amounts.
class PendingEventsTest : public ::testing::Test {
 protected:
  PendingEventsTest() { pod_.Join(workload_, std::vector<std::string>{"app"}); }

  void Sample() { pod_.AddSample("app", now_, {1, -1}, now_); }
  policy::Recommendation At(double millicores) {
    return policy::Recommend(workload_, settings_, {.pod_min_millicores = millicores});
  }
  bool Has(PendingEvents::Kind kind, double millicores) {
    pending_.Note(At(millicores));
    return pending_.Has(kind);
  }

  const absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  const model::Options options_;
  model::Workload workload_{options_};
  model::Pod pod_{"web-0"};
  policy::Settings settings_;
  PendingEvents pending_;
};

TEST_F(PendingEventsTest, TheFirstTargetThatRestsOnUsageIsNoNews) {
  EXPECT_FALSE(Has(PendingEvents::kMove, 25));
  Sample();
  EXPECT_FALSE(Has(PendingEvents::kMove, 500));
}

TEST_F(PendingEventsTest, SmallMovesAddUpToTenPercent) {
  Sample();
  for (const double millicores : {500, 525, 549, 451})
    EXPECT_FALSE(Has(PendingEvents::kMove, millicores));
  EXPECT_TRUE(Has(PendingEvents::kMove, 450));
  EXPECT_TRUE(pending_.Tell(PendingEvents::kMove, At(550))
                  .starts_with("Container app: the cpu target rose from 500m to 550m: "));
  EXPECT_FALSE(Has(PendingEvents::kMove, 600));
}

TEST_F(PendingEventsTest, TheGrowthCapIsACap) {
  Sample();
  EXPECT_FALSE(Has(PendingEvents::kCap, 500));
  policy::Recommendation capped = At(500);
  capped[0].resources[model::kMemory]->estimate.basis = policy::Basis::kGrowthCap;
  pending_.Note(capped);
  EXPECT_TRUE(pending_.Has(PendingEvents::kCap));
}

TEST_F(PendingEventsTest, ACapIsPendingEachTimeItBeginsToBind) {
  settings_.containers = {{.container = "*", .max_allowed = {kube::Quantity::FromMilli(500)}}};
  EXPECT_FALSE(Has(PendingEvents::kCap, 600));
  EXPECT_FALSE(Has(PendingEvents::kCap, 490));
  EXPECT_TRUE(Has(PendingEvents::kCap, 600));
  EXPECT_NE(pending_.Tell(PendingEvents::kCap, At(600)), "");
  EXPECT_FALSE(Has(PendingEvents::kCap, 700));
}

}  // namespace
}  // namespace vpa::recommender
