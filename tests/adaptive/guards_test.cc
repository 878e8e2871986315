// Each safety guard's invariant, on seeded workloads whose pods follow the advice.
#include <algorithm>
#include <deque>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/adaptive/rig.h"

namespace vpa::policy {
namespace {

using absl::Hours;
using absl::Minutes;
using engine::Step;

class GuardsTest : public testing::TestWithParam<int> {
 protected:
  GuardsTest() {
    rig_.settings.policy.risk = static_cast<Risk>(GetParam() % 3);
    rig_.settings.update_mode =
        GetParam() % 2 == 0 ? engine::UpdateMode::kRecreate : engine::UpdateMode::kInPlace;
    rig_.Switch(Kind::kAdaptive);
    rig_.step = Minutes(10);
  }

  Amount Pick(Amount least, Amount most) {
    return least + static_cast<Amount>(random_() % static_cast<uint64_t>(most - least + 1));
  }
  // Usage up to `most` that jumps to a new level every few hours.
  Rig::Load Restless(Usage most) {
    return [this, most, level = Usage{}](absl::Duration, int) mutable {
      if (level[kCpu] == 0 || Pick(0, 40) == 0) {
        for (const model::Resource r : model::kResources) level[r] = Pick(most[r] / 10, most[r]);
      }
      return level;
    };
  }
  Step Guard(model::Resource r) const { return rig_.AdviceUnder(Kind::kAdaptive, r).guard.step; }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  Rig rig_;
};
INSTANTIATE_TEST_SUITE_P(Seeds, GuardsTest, testing::Range(0, 12));

TEST_P(GuardsTest, NothingShrinksOnUnderADayOfHistory) {
  const Usage request = {Pick(1000, 4000), Pick(kGi, 8 * kGi)};
  rig_.Resize({.request = request});
  rig_.settings.for_person = true;
  const auto check = [&] {
    for (const Kind policy : {Kind::kAdaptive, Kind::kClassic}) {
      for (const model::Resource r : model::kResources) {
        ASSERT_GE(rig_.Under(policy, r).target, request[r]) << rig_.now;
      }
    }
  };
  check();
  const Rig::Load load = Restless({300, 300 * kMi});
  rig_.Run(Hours(23), load, check);
  EXPECT_EQ(Guard(kMemory), Step::kNoEvidence);
  rig_.Run(Hours(2), load);
  EXPECT_LT(rig_.Targets()[kMemory], request[kMemory]);
}

TEST_P(GuardsTest, TakingOverFromClassicResizesNothingForADay) {
  const Usage usage = {Pick(100, 4000), Pick(300 * kMi, 8 * kGi)};
  rig_.Switch(Kind::kClassic);
  rig_.Run(Hours(Pick(48, 200)), usage);
  rig_.Resize({.request = {rig_.Classic(kCpu).target, rig_.Classic(kMemory).target}});
  rig_.Switch(Kind::kAdaptive);
  rig_.Run(kDay, usage, [&] { ASSERT_FALSE(rig_.Follow()) << rig_.now; });
}

TEST_P(GuardsTest, MemoryIsNeverBelowTheLastDaysPeak) {
  const Rig::Load load = Restless({2000, 8 * kGi});
  std::deque<Amount> day;
  rig_.Run(
      10 * kDay,
      [&](absl::Duration time, int) {
        const Usage usage = load(time, 0);
        day.push_back(usage[kMemory]);
        if (std::ssize(day) > kDay / rig_.step) day.pop_front();
        return usage;
      },
      [&] {
        rig_.Follow();
        ASSERT_GE(rig_.size.request[kMemory], std::ranges::max(day)) << rig_.now;
      });
}

// From the third week on, with a holiday in the third, starts up to two hours late, and a clock
// change in the fourth.
TEST_P(GuardsTest, ARecurringPeakIsCoveredBeforeItComes) {
  const Amount base = Pick(200 * kMi, kGi);
  const Amount peak = base * Pick(2, 6);
  const Amount busy_days = GetParam() % 4 < 2 ? 5 : 1;
  const Amount holiday = 14 + Pick(0, busy_days - 1);
  const absl::Duration start = Hours(Pick(2, 9));
  for (int day = 0; day < 35; ++day) {
    const absl::Duration from = start + Minutes(Pick(0, 120)) - Hours(day < 24 ? 0 : 1);
    rig_.Run(
        kDay,
        [&](absl::Duration time, int) {
          const bool busy = day % 7 < busy_days && day != holiday && time % kDay >= from &&
                            time % kDay < from + Hours(8);
          if (busy && day >= 14) EXPECT_GE(rig_.size.request[kMemory], peak) << rig_.now;
          return Usage{100, busy ? peak : base};
        },
        [&] { rig_.Follow(); });
  }
}

TEST_P(GuardsTest, TheGrowthCapLeavesRoomForUsageAndTheOwnersSize) {
  const Amount given = Pick(4 * kGi, 16 * kGi);
  rig_.workload.SetGivenMemory([&](model::PodSize::Key) { return given; });
  rig_.Resize({.request = {100, given}, .limit = {0, given}});
  rig_.Run(10 * kDay, {100, 200 * kMi}, [&] { rig_.Follow(); });
  ASSERT_LT(rig_.size.limit[kMemory], 400 * kMi);

  // Within the hour, kills take it back to what the owner knew it to need.
  for (int kill = 0; kill < 30 && rig_.size.limit[kMemory] < given; ++kill) {
    rig_.Run(Minutes(1), {100, rig_.size.limit[kMemory] * 9 / 10});
    rig_.Kill(rig_.size.request[kMemory], rig_.size.limit[kMemory]);
    ASSERT_TRUE(rig_.Follow()) << kill;
  }
  EXPECT_GE(rig_.size.limit[kMemory], given);
}

TEST_P(GuardsTest, APinnedContainerEscapesByDoublingAndSettlesBack) {
  const Amount demand = Pick(1000, 3000);
  const Amount ratio = Pick(1, 2);
  rig_.step = Minutes(1);
  rig_.Resize({.request = {100 / ratio, kGi}, .limit = {100, 0}});
  const auto load = [&](absl::Duration, int) {
    return Usage{std::min(demand, rig_.size.limit[kCpu]), kGi / 2};
  };
  // Five doublings give 3200m, and each needs a quarter of an hour's evidence.
  rig_.Run(Hours(3), load, [&] { rig_.Follow(); });
  EXPECT_GT(rig_.size.limit[kCpu], demand);
  rig_.step = Minutes(10);
  rig_.Run(3 * kDay, load, [&] {
    rig_.Follow();
    ASSERT_GT(rig_.size.limit[kCpu], demand) << rig_.now;
  });
  EXPECT_LE(rig_.size.request[kCpu], demand * 14 / 10);
}

TEST_P(GuardsTest, AThrottledLimitDoesNotFall) {
  const Amount limit = Pick(1000, 4000);
  rig_.Resize({.request = {limit / Pick(1, 4), kGi}, .limit = {limit, 0}});
  rig_.throttled = static_cast<double>(Pick(6, 20)) / 100;
  rig_.Run(5 * kDay, Restless({200, kGi}), [&] {
    rig_.Follow();
    ASSERT_GE(rig_.size.limit[kCpu], limit) << rig_.now;
  });
  EXPECT_EQ(Guard(kCpu), Step::kCpuLimit);
}

TEST_P(GuardsTest, ALimitStaysAboveADeclaredHeap) {
  const Amount heap = Pick(kGi, 4 * kGi);
  rig_.Resize({.request = {100, 2 * heap / Pick(1, 4)}, .limit = {0, 2 * heap}, .heap = {heap}});
  rig_.Run(5 * kDay, Restless({200, 200 * kMi}), [&] {
    rig_.Follow();
    ASSERT_GE(rig_.size.limit[kMemory], heap) << rig_.now;
  });
  EXPECT_EQ(Guard(kMemory), Step::kHeap);
  EXPECT_LE(rig_.size.limit[kMemory], heap * 11 / 10);
}

// It is known by the heap's share, by the page cache, or only by how it behaves.
TEST_P(GuardsTest, MemoryThatFollowsItsLimitGrowsOnlyByKills) {
  const Amount first = Pick(kGi, 4 * kGi);
  const int kind = GetParam() / 4;
  rig_.step = Minutes(2);
  rig_.Resize({{100, first}, {0, first}, {.share = kind == 0 ? 0.8F : 0}});
  rig_.Run(
      3 * kDay,
      [&](absl::Duration, int) {
        const Amount usage = rig_.size.limit[kMemory] * (kind == 0 ? 90 : 99) / 100;
        if (kind == 1) rig_.cache = usage - first / 10;
        return Usage{100, usage};
      },
      [&] { rig_.Follow(); });
  const Amount limit = rig_.size.limit[kMemory];
  EXPECT_LE(limit, kind == 2 ? first * 12 / 10 : first);
  rig_.Kill(limit, limit);
  EXPECT_GT(rig_.Adaptive(kMemory).lower, limit);
}

// As measured on a real kernel: a file that is read again and again shows as half of the limit.
TEST_P(GuardsTest, ActiveCacheDoesNotRatchetALimitOfTwiceTheRequest) {
  const Amount first = Pick(100 * kMi, kGi);
  rig_.step = Minutes(2);
  rig_.Resize({{100, first}, {0, 2 * first}});
  rig_.Run(
      3 * kDay,
      [&](absl::Duration, int) {
        return Usage{100, rig_.size.limit[kMemory] * Pick(500, 514) / 1000};
      },
      [&] { rig_.Follow(); });
  EXPECT_LE(rig_.size.request[kMemory], first * 16 / 10);
}

TEST_P(GuardsTest, TargetsFitTheQuotaAndStillGrowIntoIt) {
  const Amount request = Pick(200 * kMi, kGi);
  const Amount ratio = Pick(1, 3);
  const Amount most = request + Pick(0, kGi);
  const bool of_limits = GetParam() % 2 == 0;
  rig_.Resize({.request = {100, request}, .limit = {0, ratio * request}});
  engine::Context::Quota quota = {"team"};
  (of_limits ? quota.limits : quota.requests)[kMemory] = of_limits ? ratio * most : most;
  rig_.workload.SetQuotas({{quota}, *rig_.pods[0]->size()});
  rig_.Run(2 * kDay, Restless({200, 8 * kGi}), [&] { ASSERT_LE(rig_.Targets()[kMemory], most); });
  rig_.Kill(4 * kGi, 4 * kGi);
  EXPECT_NEAR(rig_.Targets()[kMemory], most, 2);
  EXPECT_EQ(rig_.AdviceUnder(Kind::kAdaptive, kMemory).bound_by, "ResourceQuota team");
}

TEST_P(GuardsTest, ContainersOfAPodShareOneBudgetOfRestarts) {
  rig_.settings.update_mode = engine::UpdateMode::kRecreate;
  rig_.Switch(Kind::kAdaptive);
  rig_.ReplacePods(0);
  const engine::Containers containers = {{"app", "b", "c", "d", "e"}};
  engine::Pod pod("five");
  pod.containers = &containers;
  rig_.workload.AddPod(pod);
  std::array<Amount, 5> phases;
  for (Amount& phase : phases) phase = Pick(0, 23);
  std::array<Usage, 5> requests = {};
  int restarts = 0;
  constexpr int kDays = 14;
  rig_.Run((2 + kDays) * kDay, Usage{}, [&] {
    for (size_t i = 0; i < phases.size(); ++i) {
      const bool busy = (rig_.now - kStart + Hours(phases[i])) % kDay < Hours(8);
      const Usage usage = {Pick(95, 105) * (busy ? 8 : 4), Pick(95, 105) * (busy ? 6 : 5) * kMi};
      pod.AddSample(containers.names[i], rig_.now, model::Observation::Of(usage), rig_.now, 10);
    }
    const engine::Advice advice = rig_.workload.Advise();
    std::array<Usage, 5> targets;
    bool outside = false;
    for (size_t i = 0; i < targets.size(); ++i) {
      for (const model::Resource r : model::kResources) {
        const engine::ResourceAdvice& own = *advice.containers[i].resources[r];
        targets[i][r] = AmountOf(r, own.target);
        outside |= requests[i][r] < AmountOf(r, own.lower);
        outside |= requests[i][r] > AmountOf(r, own.upper);
      }
    }
    if (outside) requests = targets;
    if (outside && rig_.now - kStart >= 2 * kDay) ++restarts;
  });
  EXPECT_LE(restarts, 2 * kDays + 10);
}

TEST_P(GuardsTest, NoDisturbanceBlindsIt) {
  rig_.step = Minutes(1);
  rig_.Run(2 * kDay, {500, kGi});
  const absl::Time wrong = rig_.now + Hours(Pick(2, 500)) * (GetParam() % 8 < 4 ? 1 : -1);
  switch (GetParam() % 4) {
    case 0:  // a node's clock
      rig_.pods[0]->AddSample("app", wrong, model::Observation::Of({500, kGi}), rig_.now);
      break;
    case 1:  // the recommender's too
      rig_.pods[0]->AddSample("app", wrong, model::Observation::Of({500, kGi}), wrong);
      break;
    case 2:  // an outage
      rig_.now += Hours(Pick(1, 100));
      break;
    default:
      rig_.Switch(Kind::kClassic);
      rig_.Run(Hours(Pick(1, 100)), {500, kGi});
      rig_.Switch(Kind::kAdaptive);
  }
  rig_.ReplacePods(1);
  rig_.Run(Hours(1), {2000, 3 * kGi});
  EXPECT_GE(rig_.Targets()[kCpu], 2000);
  EXPECT_GE(rig_.Targets()[kMemory], 3 * kGi);
}

}  // namespace
}  // namespace vpa::policy
