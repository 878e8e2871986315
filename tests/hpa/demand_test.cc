#include "model/demand.h"

#include <functional>

#include "absl/strings/str_cat.h"
#include "engine/workload.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::model {
namespace {

using absl::Hours;
using absl::Minutes;
using absl::Seconds;

constexpr int64_t kFirstHour = 473'352;
constexpr absl::Time kStart = absl::FromUnixSeconds(kFirstHour * 3600);
constexpr Amount kGi = 1 << 30;

auto About(double value) {
  return testing::FloatNear(static_cast<float>(value), static_cast<float>(value / 100));
}

class DemandTest : public testing::Test {
 protected:
  DemandTest() { workload_.SetScaling({std::make_shared<hpa::Hpa>(hpa::Hpa{"web", 1, 9, {{}}})}); }

  // Each pod is sampled 7 seconds after the one before.
  void Run(absl::Duration length, int pods, Amount millicores, absl::Duration step = Minutes(1)) {
    for (const absl::Time end = now_ + length; now_ < end; now_ += step) {
      for (int i = 0; i < pods; ++i)
        Sample(i, now_ + Seconds(7 * i), millicores, now_ + Minutes(1));
    }
  }
  void Sample(int pod, absl::Time time, Amount millicores, absl::Time now) {
    workload_.Observe(absl::StrCat(revision_, "-", pod), "app")
        .AddSample("app", time, Observation::Of({millicores, kGi}), now);
  }
  const Demand& demand() const { return *workload_.Find("app")->demand(); }
  Demand::Hour Hour(int64_t index) const {
    return demand().At(kFirstHour + index).value_or(Demand::Hour());
  }

  const engine::Options options_;
  engine::Workload workload_{options_};
  absl::Time now_ = kStart;
  int revision_ = 0;
};

TEST_F(DemandTest, SumsPodsAtAnyPace) {
  int64_t hour = 0;
  for (const absl::Duration step : {Seconds(45), Minutes(1), Minutes(5), Minutes(20)}) {
    Run(Hours(5), 4, 250, step);
    SCOPED_TRACE(step);
    EXPECT_THAT(Hour(hour + 3).pods, About(4));
    EXPECT_THAT(Hour(hour + 3).cpu, About(1000));
    EXPECT_THAT(Hour(hour + 3).cpu_peak, About(1000));
    EXPECT_THAT(Hour(hour + 3).memory, About(kGi));
    hour += 5;
  }
}

TEST_F(DemandTest, ARolloutWithAStartUpBurstIsNoPeak) {
  Run(Minutes(92), 4, 250);
  ++revision_;
  Run(Minutes(2), 4, 2000);
  Run(Hours(1), 4, 250);
  EXPECT_THAT(Hour(1).cpu, About(1000));
  EXPECT_THAT(Hour(1).cpu_peak, About(1000));
  EXPECT_EQ(demand().record().busiest, 250);
}

TEST_F(DemandTest, AGapIsNeitherADropNorARise) {
  Run(Minutes(72), 8, 250);
  now_ += Minutes(21);
  Run(Hours(1), 8, 250);
  EXPECT_NEAR(Hour(1).cpu, 2000, 40);
  EXPECT_LT(Hour(1).rise_to - Hour(1).rise_from, 20);
}

TEST_F(DemandTest, KeepsTheSteepestRiseThoughItFallsInsideASlot) {
  Run(Minutes(82), 2, 500);
  Run(Hours(1), 2, 1500);
  EXPECT_THAT(Hour(1).rise_from, About(1000));
  EXPECT_THAT(Hour(1).rise_to, About(3000));
}

TEST_F(DemandTest, AWrongClockDoesNotBlindIt) {
  Run(Hours(2), 2, 500);
  Sample(8, now_ + Hours(5), 1, now_);               // a node's
  Sample(9, now_ + Hours(20), 1, now_ + Hours(20));  // the recommender's too
  Run(Hours(3), 2, 700);
  EXPECT_NEAR(Hour(1).cpu, 1000, 30);
  EXPECT_THAT(Hour(3).cpu, About(1400));
}

TEST_F(DemandTest, KeepsEightDays) {
  Run(Hours(24 * 9), 1, 500, Minutes(10));
  EXPECT_FALSE(demand().At(kFirstHour + 22));
  EXPECT_THAT(Hour(25).cpu, About(500));
}

}  // namespace
}  // namespace vpa::model
