// What the adaptive policy makes of each kind of OOM kill.
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/adaptive/rig.h"

namespace vpa::policy {
namespace {

using absl::Hours;
using absl::Minutes;

model::OomKill KillAt(absl::Time time, Amount size) {
  return {.time = time, .id = 1, .memory_bytes = size, .limit_bytes = size};
}

// A bump is 20%, and the target adds a margin: up to 17% for flat usage, and 30% for a short
// history.
TEST(KillsTest, FarBelowTheLimitItStartsFromTwiceTheUsage) {
  Rig rig;
  rig.Run(2 * kDay, {100, 400 * kMi});
  rig.Kill(256 * kMi, 8 * kGi);
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(960 * kMi, 1120 * kMi));
}

TEST(KillsTest, ARequestFarAboveUsageIsHeldOnceAndThenBumped) {
  Rig rig;
  rig.Run(2 * kDay, {100, 400 * kMi});
  rig.Kill(8 * kGi, 8 * kGi);
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(13 * kGi / 2, 8 * kGi));
  rig.Kill(8 * kGi, 8 * kGi);
  EXPECT_GT(rig.Adaptive(kMemory).target, 9 * kGi);
}

TEST(KillsTest, AShareOfAPodsRequestCountsForTwiceTheUsageAtMost) {
  Rig rig;
  rig.Run(Hours(3), {100, 400 * kMi});
  rig.pods[0]->AddKill("app", {.time = rig.now, .limit_bytes = 8 * kGi, .pod_share_bytes = 8 * kGi},
                       rig.now);
  EXPECT_THAT(rig.Classic(kMemory).target, Between(960 * kMi, 1250 * kMi));
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(960 * kMi, 1250 * kMi));
}

TEST(KillsTest, OnlyADeathAtStartUpDoubles) {
  const struct {
    std::optional<bool> at_start;
    absl::Duration age;
    Amount least, most;
  } kCases[] = {{true, Hours(0), 2000 * kMi, 2600 * kMi},
                {false, Hours(0), 1200 * kMi, 1560 * kMi},
                {std::nullopt, Hours(0), 2000 * kMi, 2600 * kMi},
                {std::nullopt, Hours(5), 1200 * kMi, 1560 * kMi}};
  for (const auto& c : kCases) {
    Rig rig;
    model::OomKill kill = KillAt(rig.now - c.age, 1000 * kMi);
    kill.at_start = c.at_start;
    rig.pods[0]->AddKill("app", kill, rig.now);
    EXPECT_THAT(rig.Adaptive(kMemory).target, Between(c.least, c.most)) << c.age;
  }
}

TEST(KillsTest, MemorySamplesAloneShowThatItStarted) {
  Rig rig;
  rig.Run(Hours(3), {-1, 900 * kMi});
  rig.Kill(1000 * kMi, 1000 * kMi);
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(1200 * kMi, 1560 * kMi));
}

TEST(KillsTest, AnOldKillGivesNoConfidence) {
  Rig rig;
  rig.pods[0]->AddKill("app", KillAt(rig.now - 5 * kDay, kGi), rig.now);
  rig.Run(Minutes(10), {100, 500 * kMi});
  EXPECT_EQ(rig.Adaptive(kMemory).confidence, 0);
}

TEST(KillsTest, AnAnsweredKillHoldsTheSizeThatAnsweredIt) {
  Rig rig;
  model::OomKill kill = KillAt(rig.now, 1000 * kMi);
  kill.answered = true;
  rig.pods[0]->AddKill("app", kill, rig.now);
  EXPECT_THAT(rig.Classic(kMemory).target, Between(950 * kMi, 1010 * kMi));
  EXPECT_THAT(rig.Adaptive(kMemory).target, Between(900 * kMi, 1100 * kMi));
}

}  // namespace
}  // namespace vpa::policy
