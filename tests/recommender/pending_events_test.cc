#include "recommender/status/pending_events.h"

#include <string>
#include <vector>

#include "engine/workload.h"
#include "gtest/gtest.h"
#include "model/history_set.h"

namespace vpa::recommender {
namespace {

// The floor sets the CPU target, which makes it easy to move by exact amounts.
class PendingEventsTest : public ::testing::Test {
 protected:
  void Sample() { pod_.AddSample("app", now_, model::Observation::Of({1, -1}), now_); }
  engine::Advice At(double millicores) {
    options_.pod_min_millicores = millicores;
    return workload_.Preview(settings_);
  }
  bool Has(PendingEvents::Kind kind, double millicores) {
    pending_.Note(At(millicores));
    return pending_.Has(kind);
  }

  const absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  engine::Options options_;
  engine::Workload workload_{options_};
  engine::Pod& pod_ = workload_.Observe("web-0", "app");
  engine::Settings settings_;
  PendingEvents pending_;
};

TEST_F(PendingEventsTest, TheFirstTargetThatRestsOnUsageIsNoEvent) {
  EXPECT_FALSE(Has(PendingEvents::kMove, 25));
  Sample();
  EXPECT_FALSE(Has(PendingEvents::kMove, 500));
}

TEST_F(PendingEventsTest, SmallMovesAddUpToTenPercent) {
  Sample();
  for (const double millicores : {500, 525, 549, 451})
    EXPECT_FALSE(Has(PendingEvents::kMove, millicores));
  EXPECT_TRUE(Has(PendingEvents::kMove, 450));
  EXPECT_TRUE(pending_.TakeMessage(PendingEvents::kMove, At(550))
                  .starts_with("Container app: the cpu target rose from 500m to 550m: "));
  EXPECT_FALSE(Has(PendingEvents::kMove, 600));
}

TEST_F(PendingEventsTest, TheGrowthCapIsACap) {
  Sample();
  EXPECT_FALSE(Has(PendingEvents::kCap, 500));
  engine::Advice capped = At(500);
  capped.containers[0].resources[model::kMemory]->estimate.basis = policy::Basis::kGrowthCap;
  pending_.Note(capped);
  EXPECT_TRUE(pending_.Has(PendingEvents::kCap));
}

TEST_F(PendingEventsTest, ACapIsPendingEachTimeItBeginsToBind) {
  settings_.containers = {{.container = "*", .max_allowed = {kube::Quantity::FromMilli(500)}}};
  EXPECT_FALSE(Has(PendingEvents::kCap, 600));
  EXPECT_FALSE(Has(PendingEvents::kCap, 490));
  EXPECT_TRUE(Has(PendingEvents::kCap, 600));
  EXPECT_NE(pending_.TakeMessage(PendingEvents::kCap, At(600)), "");
  EXPECT_FALSE(Has(PendingEvents::kCap, 700));
}

}  // namespace
}  // namespace vpa::recommender
