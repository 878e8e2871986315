// What becomes of workloads that follow the advice under an HPA.
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/hpa/world.h"

namespace vpa::hpa {
namespace {

using engine::Step;
using policy::Kind;
using testing::AllOf;
using testing::Ge;
using testing::Le;

Hpa OnCpu(int32_t min, int32_t max, double target, std::string container = "") {
  return {"web", min, max, {{kCpu, std::move(container), target}}};
}

// 4 cores a pod, for a peak of 2 in all.
World Idle(Kind policy = Kind::kAdaptive) {
  return {OnCpu(3, 20, 0.7), {{"app", {4000, kGi}, 800 * kMi}}, Daily(500, 2000), policy};
}

class SeededTest : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seeds, SeededTest, testing::Range(0, 24));

TEST_P(SeededTest, StepsAreBoundedAndEndClearOfTheMaximum) {
  std::mt19937 random(GetParam());
  const auto between = [&](double least, double most) {
    return least * std::pow(most / least, static_cast<double>(random() % 1000) / 1000);
  };
  const auto min = static_cast<int32_t>(between(1, 5));
  const double peak = between(1000, 8000);
  const auto memory = static_cast<Amount>(between(200 * kMi, 4 * kGi));
  World world(OnCpu(min, min + static_cast<int32_t>(between(3, 30)), between(0.4, 0.8)),
              {{"app", {static_cast<Amount>(between(200, 4000)), 2 * memory}, memory}},
              Daily(peak / between(1.2, 6), peak), policy::kKinds[GetParam() % 2]);
  const Amount first = world.Total(kCpu);
  Amount before = first;
  double moved = -24;
  world.Run(4 * 24, [&] {
    const Amount request = world.Total(kCpu);
    if (world.hours() < 24) ASSERT_GE(request, first);
    if (request == before) return;
    ASSERT_THAT(request, AllOf(Ge(before / 2), Le(before * 2)));
    ASSERT_GE(world.hours() - moved, request < before ? 3.5 : 0.5);
    before = request;
    moved = world.hours();
  });
  world.Run(2 * 24, [&] {
    ASSERT_LT(world.replicas, world.hpa.max);
    ASSERT_EQ(world.Total(kCpu), before);
  });
  EXPECT_EQ(world.advice.scaling, Step::kHpaFit);
}

TEST(SizingTest, AWorkloadThatIsRightIsLeftAlone) {
  for (const Kind policy : policy::kKinds) {
    World world(OnCpu(2, 40, 0.6), {{"app", {1000, kGi}, 800 * kMi}}, Daily(2000, 10'000), policy);
    world.Run(4 * 24, [&] { ASSERT_EQ(world.Target("app", kCpu), 1000); });
  }
}

// Three pods carry the trough from 240m on, and the peak up to 950m.
TEST(SizingTest, PodsThatIdleAtTheMinimumShrinkAndARestartLosesNothing) {
  World world = Idle();
  world.Run(23);
  EXPECT_EQ(world.advice.scaling, Step::kHpaWait);
  world.Restart();
  world.Run(3);
  EXPECT_EQ(world.Total(kCpu), 2000);
  world.Restart();
  world.Run(1);
  EXPECT_EQ(world.Total(kCpu), 2000) << "the next step waits its turn";
  world.Run(24);
  EXPECT_THAT(world.Total(kCpu), AllOf(Ge(240), Le(950)));
}

TEST(SizingTest, InModeOffTheTargetStaysOneStepAway) {
  World world = Idle(Kind::kClassic);
  world.settings.update_mode = engine::UpdateMode::kOff;
  world.workload->Configure(world.settings);
  world.Run(4 * 24);
  EXPECT_EQ(world.Target("app", kCpu), 2000);
  const auto outlook = world.workload->LookAhead({{"app", {2000, kGi}}}, kUsualStartUp);
  ASSERT_TRUE(outlook);
  EXPECT_EQ(outlook.value_or(Outlook()).next.most, 3);
  EXPECT_GT(outlook.value_or(Outlook()).goal.most, 3);
}

TEST(SizingTest, ACutKeepsTheRoomThatASuddenRiseNeeds) {
  World world = Idle();
  world.demand = [](double hours) { return std::fmod(hours, 24) < 20 ? 300 : 2400; };
  world.Run(4 * 24);
  EXPECT_THAT(world.Total(kCpu), AllOf(Ge(2400 / 3), Le(1000)));
}

TEST(SizingTest, SmallPodsGrowOnlyAsFarAsOneThreadCanReachTheTarget) {
  World world(OnCpu(2, 100, 0.7), {{"app", {250, 6 * kGi}, 5 * kGi}}, Daily(4000, 12'000));
  world.most_per_pod = 1000;
  world.Run(6 * 24);
  // 70% of it, and the tolerance, is one core.
  EXPECT_THAT(world.Total(kCpu), AllOf(Ge(1000), Le(1298)));
}

TEST(SizingTest, AMemoryLimitRisesWithTheLoadThatAPodGains) {
  World world(OnCpu(2, 50, 0.7), {{"app", {250, 2400 * kMi}, 2 * kGi, 1, true, 1}},
              Daily(2000, 6000));
  world.Run(26);
  ASSERT_EQ(world.Total(kCpu), 350);
  EXPECT_GE(world.Total(kMemory), 2 * kGi * 14 / 10);
  world.Run(3 * 24);
  EXPECT_LE(world.Target("app", kMemory), 2 * kGi * 12 / 10);
}

TEST(SizingTest, CpuMovesFromAnIdleSidecarToTheContainerThatIsShort) {
  World world(OnCpu(2, 30, 0.7),
              {{"app", {500, kGi}, 800 * kMi}, {"proxy", {1500, kGi}, 100 * kMi, 0.05}},
              Daily(3000, 9000));
  world.Run(3 * 24);
  world.Run(24, [&] { ASSERT_LT(world.PerPod(world.parts[0]), world.parts[0].request[kCpu]); });
}

TEST(SizingTest, ANativeSidecarCountsAndKeepsItsRequest) {
  for (const Kind policy : policy::kKinds) {
    World world(
        OnCpu(3, 20, 0.5),
        {{"app", {4000, kGi}, 800 * kMi}, {"proxy", {100, kGi}, 100 * kMi, 1, false}},
        [](double) { return 900; }, policy);
    world.containers.sidecars = 1;
    world.Run(3 * 24);
    EXPECT_EQ(world.advice.Find("proxy") != nullptr, policy == Kind::kAdaptive);
    if (policy == Kind::kAdaptive) EXPECT_EQ(world.Target("proxy", kCpu), 100);
    // 1800m in all at 50%.
    EXPECT_NEAR(static_cast<double>(world.Total(kCpu) * world.replicas), 3600, 400);
  }
}

TEST(SizingTest, AContainerThatNeverTakesItsStepIsNoLongerAsked) {
  World world = Idle();
  world.parts.push_back({"injected", {1000, kGi}, 100 * kMi, 0.05, false});
  world.containers.names.emplace_back("injected");
  world.Run(3 * 24);
  EXPECT_EQ(world.Target("injected", kCpu), 1000);
}

TEST(SizingTest, AContainerMetricLeavesTheOthersToThePolicy) {
  World world(OnCpu(2, 40, 0.6, "app"),
              {{"app", {1000, kGi}, 800 * kMi}, {"proxy", {1000, kGi}, 100 * kMi, 0.1}},
              Daily(2000, 10'000), Kind::kClassic);
  world.Run(3 * 24);
  EXPECT_EQ(world.Target("app", kCpu), 1000);
  EXPECT_THAT(world.Target("proxy", kCpu), AllOf(Ge(60), Le(100)));
}

TEST(SizingTest, MemoryIsSizedSoThatAMemoryTargetAddsNoPods) {
  for (const Amount request : {3 * kGi, kGi * 11 / 10}) {
    World world({"web", 2, 10, {{kMemory, "", 0.7}}}, {{"app", {500, request}, kGi}},
                Daily(300, 600));
    world.Run(3 * 24);
    EXPECT_THAT(world.Total(kMemory), AllOf(Ge(kGi * 10 / 7), Le(kGi * 23 / 10)));
    EXPECT_EQ(world.replicas, 2) << request;
  }
}

TEST(SizingTest, AMemoryTargetBesideCpuLetsTheReplicasFallAgain) {
  World world({"web", 2, 20, {{kCpu, "", 0.7}, {kMemory, "", 0.7}}},
              {{"app", {1000, 4 * kGi}, kGi}}, Daily(1000, 6000));
  world.Run(4 * 24);
  EXPECT_LT(world.Total(kMemory), 4 * kGi);
  EXPECT_LE(world.replicas, 4) << "at the trough";
}

TEST(SizingTest, PodsDoNotGrowWhereAnotherMetricSetsTheirNumber) {
  World world(OnCpu(2, 50, 0.7), {{"app", {500, 3 * kGi}, 5 * kGi / 2}}, Daily(2000, 6000));
  world.hpa.has_other_floor = true;
  world.other_replicas = 20;
  world.Run(3 * 24, [&] { ASSERT_LE(world.Total(kCpu), 500); });
}

TEST(SizingTest, ALowerMaximumMakesPodsGrowAtOnce) {
  World world(OnCpu(2, 40, 0.6), {{"app", {1000, kGi}, 800 * kMi}}, Daily(2000, 10'000));
  world.Run(2 * 24);
  world.hpa.max = 15;
  world.Run(1.0 / 12);
  EXPECT_EQ(world.advice.scaling, Step::kHpaMax);
  EXPECT_GE(world.Target("app", kCpu), 10'000 / (0.6 * 0.85 * 15));
}

TEST(SizingTest, NothingIsCutWhileHpasCannotBeReadNorForADayAfterOneGoes) {
  for (const Kind policy : policy::kKinds) {
    World world = Idle(policy);
    world.unreadable = true;
    world.Run(2 * 24);
    EXPECT_EQ(world.parts[0].request, (Usage{4000, kGi}));
    EXPECT_EQ(world.advice.scaling, Step::kHpaUnknown);
    world.unreadable = false;
    world.Run(2);
    world.has_hpa = false;
    world.Run(23);
    EXPECT_EQ(world.Total(kCpu), 4000);
    world.Run(24);
    EXPECT_LT(world.Total(kCpu), 1000);
    EXPECT_EQ(world.workload->Find("app")->demand(), nullptr);
  }
}

TEST(OutlookTest, ProposesTheTargetThatTheSteepestRiseAllows) {
  const struct {
    double present;
    double rise;
    double want;  // 90% over the rise and the tolerance, rounded down to 5%
  } kCases[] = {{0.4, 1.25, 0.65}, {0.8, 1.75, 0.45}, {0.4, 1.01, 0.8}};
  for (const auto& c : kCases) {
    World world(OnCpu(2, 400, c.present), {{"app", {500, kGi}, 100 * kMi}},
                [&](double hours) { return std::fmod(hours, 24) < 12 ? 20'000 : 20'000 * c.rise; });
    world.settings.update_mode = engine::UpdateMode::kOff;
    // The pods that were there take the rise, and new ones come a sample later.
    world.other_replicas = 180;
    world.Run(26);
    const Outlook outlook = world.workload->LookAhead({}, kUsualStartUp).value_or(Outlook());
    ASSERT_EQ(outlook.targets.size(), 1) << c.rise;
    EXPECT_DOUBLE_EQ(outlook.targets[0].target, c.want);
    EXPECT_FALSE(outlook.max);
  }
}

TEST(OutlookTest, ProposesAMaximumAndPricesTheMinimum) {
  World world(OnCpu(4, 6, 0.5), {{"app", {1000, kGi}, 100 * kMi}},
              [](double hours) { return std::fmod(hours, 24) < 12 ? 900 : 4400; });
  world.settings.update_mode = engine::UpdateMode::kOff;
  world.Run(48);
  const Container app = {"app", world.workload->Find("app")->demand()};
  const Sizes today = {{1000, kGi}};
  const Outlook outlook = LookAhead(Load(world.hpa, {&app, 1}), today, today, today, kUsualStartUp);
  // The peak takes 8.8 pods, which is to be three quarters of it.
  EXPECT_EQ(outlook.max.value_or(Outlook::Max()).max, 12);
  EXPECT_EQ(outlook.max.value_or(Outlook::Max()).outcome.most, 9);
  // 2 and 6 pods would do, in place of 4 and 6.
  EXPECT_NEAR(outlook.cost_of_min, 0.2, 0.02);
}

}  // namespace
}  // namespace vpa::hpa
