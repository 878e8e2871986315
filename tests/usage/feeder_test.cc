#include "usage/feeder.h"

#include "gtest/gtest.h"

namespace vpa::usage {
namespace {

constexpr int64_t kMinute = 60'000;
constexpr int64_t kStart = 1'700'000'000'000;

TEST(FeederTest, APointCountsAsTheTimeItCoversButAGapDoesNot) {
  const model::Options options;
  model::Workload workload(options);
  Feeder feeder(workload, 5 * kMinute);
  for (const int minute : {0, 5, 10, 200, 205}) {
    EXPECT_EQ(feeder.Add(kStart + minute * kMinute, "web-0", "app", {1, 1}), 5 * kMinute) << minute;
    feeder.EndStep();
  }
  EXPECT_EQ(workload.Find("app")->aggregate().sample_count, 25);
}

TEST(FeederTest, APodLeavesAfterAnHourOfSilenceBesideOthers) {
  const model::Options options;
  model::Workload workload(options);
  Feeder feeder(workload);
  feeder.Add(kStart, "old", "app", {1, 1});
  for (int minute = 0; minute <= 61; ++minute) {
    EXPECT_EQ(workload.pods().size(), minute == 0 ? 1 : 2);
    feeder.Add(kStart + minute * kMinute, "new", "app", {1, 1});
    feeder.EndStep();
  }
  EXPECT_EQ(workload.pods().size(), 1);
}

}  // namespace
}  // namespace vpa::usage
