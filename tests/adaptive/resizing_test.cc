// When targets move, and what must hold of them whatever the usage.
#include <algorithm>
#include <cmath>
#include <random>

#include "gtest/gtest.h"
#include "tests/adaptive/rig.h"

namespace vpa::policy {
namespace {

using absl::Hours;
using absl::Minutes;

struct Outcome {
  int resizes = 0;
  double millicore_minutes = 0;
};

// A pod that is resized whenever a request is out of bounds, from the third day on.
Outcome Follow(Rig& rig, int days, const Rig::Load& load) {
  rig.Run(2 * kDay, load);
  Outcome outcome;
  Usage request = {};
  rig.Run(days * kDay, load, [&] {
    const auto resources = rig.workload.Advise().containers.at(0).resources;
    const auto is_outside = [&](model::Resource r) {
      return resources[r] && (request[r] < AmountOf(r, resources[r]->lower) ||
                              request[r] > AmountOf(r, resources[r]->upper));
    };
    if (std::ranges::any_of(model::kResources, is_outside)) {
      outcome.resizes += request[kMemory] != 0 ? 1 : 0;
      for (const model::Resource r : model::kResources) {
        if (resources[r]) request[r] = AmountOf(r, resources[r]->target);
      }
    }
    outcome.millicore_minutes += static_cast<double>(request[kCpu]);
  });
  return outcome;
}

Usage Wave(absl::Duration time, int replica) {
  const double wave = 1 + 0.6 * std::sin(2 * M_PI * absl::FDivDuration(time, kDay));
  return {model::ToAmount(1000 * wave), Office(time, replica)[kMemory]};
}

TEST(ResizingTest, NoiseMovesNothing) {
  Rig rig;
  EXPECT_LE(
      Follow(rig, 6, [](absl::Duration time, int) { return Office(time % Hours(7), 0); }).resizes,
      1);
}

TEST(ResizingTest, InPlaceFollowsTheLoadMoreClosely) {
  Rig evicting;
  Rig in_place(1,
               {.policy = {.kind = Kind::kAdaptive}, .update_mode = engine::UpdateMode::kInPlace});
  const auto fading = [](absl::Duration time, int) {
    return Usage{model::ToAmount(4000 * std::pow(0.9, absl::FDivDuration(time, kDay))), kGi};
  };
  const Outcome slow = Follow(evicting, 12, fading);
  const Outcome quick = Follow(in_place, 12, fading);
  EXPECT_LE(slow.resizes, 12 * 2);
  EXPECT_GT(quick.resizes, slow.resizes);
  EXPECT_LT(quick.millicore_minutes, slow.millicore_minutes);
}

TEST(ResizingTest, AResourceThatCannotMoveCausesNoResize) {
  const engine::ContainerPolicy kPolicies[] = {
      {.container = "*", .controlled = {false, true}},
      {.container = "*", .min_allowed = {kube::Quantity::FromUnits(4), std::nullopt}},
      {.container = "*", .max_allowed = {kube::Quantity::FromMilli(100), std::nullopt}}};
  for (const engine::ContainerPolicy& policy : kPolicies) {
    Rig rig(1, {.policy = {.kind = Kind::kAdaptive}, .containers = {policy}});
    EXPECT_LE(Follow(rig, 4, Wave).resizes, 2);
  }
}

TEST(ResizingTest, BurstsThatKeepEndingEarlyAreNotChased) {
  Rig rig;
  const auto bursts = [](absl::Duration time, int) {
    return Usage{time % Minutes(470) < Minutes(15) ? 4000 : 200, kGi};
  };
  EXPECT_LE(Follow(rig, 4, bursts).resizes, 4) << "of 12 bursts";
}

TEST(ResizingTest, LowerRiskAsksForMoreAndAPreviewChangesNothing) {
  Rig rig;
  rig.Run(4 * kDay + Hours(12), Office);
  const std::string state = rig.history().learner()->Save();
  const auto target = [&](Risk risk) {
    rig.settings.policy.risk = risk;
    return rig.Adaptive(kMemory).target;
  };
  EXPECT_GT(target(Risk::kLow), target(Risk::kBalanced));
  EXPECT_GT(target(Risk::kBalanced), target(Risk::kHigh));
  EXPECT_EQ(rig.history().learner()->Save(), state);

  const Amount previewed = target(Risk::kLow);
  rig.Switch(Kind::kAdaptive);
  EXPECT_EQ(rig.Adaptive(kMemory).target, previewed);
}

TEST(ResizingTest, TheSamplingRateMattersLittle) {
  Rig minutely;
  minutely.Run(3 * kDay + Hours(12), Office);
  for (const absl::Duration step : {absl::Seconds(15), Minutes(5), Minutes(15), Hours(1)}) {
    Rig rig;
    rig.step = step;
    rig.Run(3 * kDay + Hours(12), Office);
    for (const model::Resource r : model::kResources) {
      EXPECT_NEAR(rig.Targets()[r], minutely.Targets()[r], 0.1 * minutely.Targets()[r]) << step;
    }
  }
}

TEST(ResizingTest, OneSampleFromAWrongClockDoesNotStopIt) {
  Rig rig(2);
  rig.Run(2 * kDay, {500, kGi});
  rig.pods[0]->AddSample("app", rig.now + Hours(20), model::Observation::Of({500, kGi}), rig.now);
  rig.Run(Minutes(40), {1500, kGi});
  EXPECT_GE(rig.Adaptive(kCpu).target, 1500);
}

TEST(ResizingTest, AnyHistoryGivesOrderedBoundsAndAStateThatLoads) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto amount = [&] { return static_cast<Amount>(random() >> (16 + random() % 48)); };
    Rig rig(1, {.policy = {.kind = Kind::kAdaptive, .risk = static_cast<Risk>(seed % 3)}});
    rig.step = Minutes(1 + seed % 7);
    for (int phase = 0; phase < 60; ++phase) {
      if (random() % 8 == 0) rig.now += Minutes(random() % 20'000) - kDay;
      if (random() % 4 == 0) rig.ReplacePods(static_cast<int>(1 + random() % 3));
      if (random() % 6 == 0) rig.Kill(amount(), amount());
      rig.Run(Minutes(1 + random() % 600), {amount(), amount()});

      Rig restored(0, rig.settings);
      // Without the histograms, from which it would fill in the time that the clock skipped.
      restored.now = rig.now + 2 * kDay;
      restored.Restore({.learner = rig.history().Save(rig.now, 0).learner});
      for (const model::Resource r : model::kResources) {
        const Estimate estimate = rig.Adaptive(r);
        ASSERT_LE(estimate.lower, estimate.target);
        ASSERT_LE(estimate.target, estimate.upper);
        ASSERT_TRUE(std::isfinite(estimate.margin));
      }
      ASSERT_EQ(restored.Adaptive(kMemory).confidence, rig.Adaptive(kMemory).confidence) << phase;
      ASSERT_LE(rig.history().learner()->Save().size(), 3 << 10);
    }
  }
}

}  // namespace
}  // namespace vpa::policy
