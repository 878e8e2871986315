// What upstream's users report, each beside classic's result on the same history.
#include <algorithm>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/adaptive/rig.h"

namespace vpa::policy {
namespace {

using absl::Hours;
using absl::Minutes;

TEST(ComplaintsTest, ATripledLoadIsFollowedWithin15Minutes) {
  for (const int replicas : {1, 20}) {
    for (const int offset : {0, 1, 2, 3, 4, 52}) {
      SCOPED_TRACE(absl::StrCat(replicas, " replicas, at minute ", offset));
      Rig rig(replicas);
      rig.step = Minutes(5);
      rig.Run(2 * kDay, {500, kGi});
      rig.step = Minutes(1);
      rig.Run(Minutes(5 + offset), {500, kGi});
      const Usage before = rig.Targets();
      rig.Run(Minutes(16), {1500, 3 * kGi});  // the last sample is 15 minutes after the first

      EXPECT_THAT(rig.Adaptive(kCpu).target, Between(1500, 1800));
      EXPECT_THAT(rig.Adaptive(kMemory).target, Between(3 * kGi, 4 * kGi));
      EXPECT_GT(rig.Adaptive(kCpu).lower, before[kCpu]) << "the updater must act";
      EXPECT_EQ(rig.Classic(kCpu).target, 587);
    }
  }
}

TEST(ComplaintsTest, ALastingDropIsFollowedWithinTwoDays) {
  Rig rig;
  rig.Run(9 * kDay, Office);
  const Usage before = rig.Targets();
  rig.Run(2 * kDay, {200, 300 * kMi});

  EXPECT_THAT(rig.Adaptive(kCpu).target, Between(200, 250));
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(300 * kMi, 400 * kMi));
  EXPECT_LT(rig.Adaptive(kMemory).upper, before[kMemory]) << "the updater must act";
  EXPECT_GT(rig.Classic(kCpu).target, 1000);
  EXPECT_GT(rig.Classic(kMemory).target, 1100 * kMi);

  // Nor does the old memory come back as last week's. CPU that came two weeks running is expected
  // once more, as after a holiday.
  rig.Run(
      7 * kDay, [](absl::Duration, int) { return Usage{200, 300 * kMi}; },
      [&] {
        if ((rig.now - kStart) % Hours(1) != absl::ZeroDuration()) return;
        EXPECT_LE(rig.Targets()[kMemory], 400 * kMi);
      });
  rig.Run(7 * kDay, {200, 300 * kMi}, [&] { ASSERT_LE(rig.Targets()[kCpu], 250) << rig.now; });
}

TEST(ComplaintsTest, ANightlyBatchHasItsCpuOnlyAroundItsHours) {
  const auto batch = [](absl::Duration time, int) {
    return Usage{time % kDay >= Hours(3) && time % kDay < Hours(6) ? 4000 : 500, kGi};
  };
  Rig rig;
  rig.Run(5 * kDay, batch);
  rig.Run(3 * kDay, batch, [&] {
    const absl::Duration hour = (rig.now - kStart) % kDay;
    if (hour >= Hours(2) && hour < Hours(6)) ASSERT_GE(rig.Adaptive(kCpu).lower, 3600) << rig.now;
    if (hour >= Hours(9)) ASSERT_THAT(rig.Targets()[kCpu], Between(500, 560)) << rig.now;
  });
}

TEST(ComplaintsTest, AWeeklyPeakIsRemembered) {
  const auto saturday_night = [](absl::Duration time, int) {
    const absl::Duration into_peak = time % (7 * kDay) - 5 * kDay - Hours(2);
    return into_peak >= Hours(0) && into_peak < Hours(3) ? Usage{2000, 4 * kGi} : Usage{500, kGi};
  };
  Rig rig;
  rig.step = Minutes(5);
  rig.Run(12 * kDay + Hours(2), saturday_night);
  EXPECT_GE(rig.Adaptive(kMemory).target, 4 * kGi) << "once is enough for memory";

  rig.Run(4 * kDay, saturday_night);
  EXPECT_LT(rig.Adaptive(kCpu).target, 600) << "it is not paid for all week";
  rig.Run(3 * kDay, saturday_night);
  EXPECT_LT(rig.Classic(kCpu).target, 600);
  EXPECT_LT(rig.Classic(kMemory).target, 2 * kGi);
  EXPECT_EQ(rig.Adaptive(kCpu).basis, Basis::kWeeklyPeak);
  rig.Run(Hours(3), saturday_night, [&] {
    EXPECT_GE(rig.Targets()[kCpu], 2000);
    EXPECT_GE(rig.Targets()[kMemory], 4 * kGi);
  });
}

TEST(ComplaintsTest, OneHotReplicaAmongTwentyIsCovered) {
  Rig rig(20);
  rig.step = Minutes(5);
  rig.Run(3 * kDay,
          [](absl::Duration, int replica) { return Usage{100, replica == 7 ? 3 * kGi : kGi}; });
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(3 * kGi, 3500 * kMi));
  EXPECT_GE(rig.Adaptive(kMemory).lower, 3 * kGi);
  EXPECT_EQ(rig.Classic(kMemory).target, 1238659775);
}

TEST(ComplaintsTest, OneKillAmongTwentyReplicasRaisesTheTargetForAWeek) {
  Rig rig(20);
  rig.step = Minutes(10);
  rig.Run(2 * kDay, {100, kGi});
  rig.Kill(1200 * kMi, 1200 * kMi);
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(1655 * kMi, 1657 * kMi));  // 20%, then 15%
  EXPECT_GT(rig.Adaptive(kMemory).lower, 1200 * kMi);
  EXPECT_EQ(rig.Adaptive(kMemory).basis, Basis::kOomKill);
  EXPECT_EQ(rig.Classic(kMemory).target, 1238659775);

  rig.Run(6 * kDay, {100, kGi});
  EXPECT_GE(rig.Adaptive(kMemory).target, 1440 * kMi);
  rig.Run(3 * kDay, {100, kGi});
  EXPECT_LT(rig.Adaptive(kMemory).target, 1200 * kMi);
}

TEST(ComplaintsTest, ABumpStartsFromTheLimit) {
  Rig rig;
  rig.Run(2 * kDay, {100, 600 * kMi});
  rig.Kill(256 * kMi, 1000 * kMi);
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(1379 * kMi, 1381 * kMi));
  EXPECT_LT(rig.Classic(kMemory).target, 900 * kMi);
}

TEST(ComplaintsTest, AContainerThatDiesAtStartUpEscapesInAFewSteps) {
  const auto steps = [](Kind policy) {
    Rig rig;
    int kills = 0;
    for (Amount limit = 128 * kMi; limit < 2 * kGi && kills < 50; ++kills) {
      rig.Kill(limit, limit);
      limit = rig.Under(policy, kMemory).target;
      rig.now += Minutes(2);
      rig.ReplacePods(1);
    }
    return kills;
  };
  EXPECT_LE(steps(Kind::kAdaptive), 4);
  EXPECT_GE(steps(Kind::kClassic), 7);
}

// Every half hour it runs into its limit between two samples, whatever that limit is.
Amount Leak(Rig& rig, Kind policy, absl::Duration length) {
  for (const absl::Time end = rig.now + length; rig.now < end;) {
    const Amount limit = rig.Under(policy, kMemory).target;
    rig.ReplacePods(1);
    rig.Run(Minutes(30), {100, kGi});
    rig.Kill(limit, limit);
  }
  return rig.Under(policy, kMemory).target;
}

TEST(ComplaintsTest, KillsRaiseTheTargetOnlyByTheDailyCap) {
  Rig rig;
  Rig classic;
  rig.Run(2 * kDay, {100, kGi});
  classic.Run(2 * kDay, {100, kGi});
  const Amount first = rig.Adaptive(kMemory).target;

  EXPECT_EQ(Leak(rig, Kind::kAdaptive, Hours(23)), 3 * first);
  EXPECT_TRUE(rig.Adaptive(kMemory).IsGrowthCapped());
  EXPECT_THAT(Leak(rig, Kind::kAdaptive, kDay), Between(3 * first + 1, 9 * first));
  EXPECT_GT(Leak(classic, Kind::kClassic, kDay), 1000 * kGi);

  // Once it is mended and the kills are forgotten, the target comes back.
  rig.Run(9 * kDay, {100, kGi});
  EXPECT_FALSE(rig.Adaptive(kMemory).IsGrowthCapped());
  EXPECT_LT(rig.Adaptive(kMemory).target, 1500 * kMi);
}

TEST(ComplaintsTest, GrowthWithoutKillsIsNotCapped) {
  Rig rig;
  rig.Run(2 * kDay, {100, kGi});
  rig.Run(Hours(3), {100, 10 * kGi}, [&] { ASSERT_GE(rig.Adaptive(kMemory).lower, 10 * kGi); });
}

TEST(ComplaintsTest, AWarmUpInTheFirstDayIsNoLeak) {
  Rig rig;
  rig.Run(Hours(2), {100, 100 * kMi});
  rig.Run(
      2 * kDay, [](absl::Duration, int) { return Usage{100, 8 * kGi}; },
      [&] { ASSERT_GE(rig.Adaptive(kMemory).target, 8 * kGi) << rig.now; });
}

TEST(ComplaintsTest, AStartUpBurstDoesNotSetTheRequest) {
  Rig rig(3);
  for (int rollout = 0; rollout < 30; ++rollout) {
    rig.ReplacePods(3);
    rig.Run(Minutes(8), {2000, kGi});
    if (rollout > 0) ASSERT_LE(rig.Adaptive(kCpu).target, 120) << rollout;
    rig.Run(Minutes(22), {100, kGi});
    ASSERT_THAT(rig.Adaptive(kCpu).target, Between(100, 120)) << rollout;
  }
  EXPECT_GT(rig.Classic(kCpu).target, 2000);
}

TEST(ComplaintsTest, ACronJobGetsUsableBounds) {
  for (const absl::Duration period : {kDay, 30 * kDay}) {
    SCOPED_TRACE(period);
    Rig rig;
    for (int run = 0; run < 7; ++run) {
      rig.now = kStart + run * period;
      rig.ReplacePods(1);
      rig.Run(Minutes(1), {50, 20 * kMi});
      if (run > 0) EXPECT_GE(rig.Adaptive(kMemory).target, kGi);
      rig.Run(Minutes(3), {1000, kGi});
    }
    EXPECT_THAT(rig.Adaptive(kCpu).target, Between(1000, 1250));
    EXPECT_THAT(rig.Adaptive(kCpu).lower, Between(850, 1250));
    EXPECT_LE(rig.Adaptive(kCpu).upper, 1500);
    EXPECT_THAT(rig.Adaptive(kMemory).lower, Between(kGi, 1400 * kMi));
    EXPECT_LE(rig.Adaptive(kMemory).upper, 1600 * kMi);
    EXPECT_FALSE(rig.IsYoung());
    EXPECT_GT(rig.Classic(kMemory).upper, 50 * kGi);
  }
}

TEST(ComplaintsTest, AYoungWorkloadGetsFiniteBoundsAndLowConfidence) {
  Rig rig(2);
  rig.Run(Minutes(1),
          [](absl::Duration, int replica) { return Usage{500, (1 + replica) * kGi / 2}; });
  EXPECT_THAT(rig.Adaptive(kCpu).target, Between(500, 600));
  EXPECT_LE(rig.Adaptive(kCpu).upper, 2000);
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(kGi, 1400 * kMi));
  EXPECT_LE(rig.Adaptive(kMemory).upper, 5 * kGi);
  EXPECT_TRUE(rig.IsYoung());
  EXPECT_EQ(rig.Classic(kMemory).upper, model::kMaxAmount);

  rig.Run(kDay, {500, kGi});
  EXPECT_FALSE(rig.IsYoung());
}

}  // namespace
}  // namespace vpa::policy
