#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/model/fixture.h"

namespace vpa::model {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr size_t kAllWindows = 1000;

TEST(SampleTest, CpuCountsOnlyIfLaterThanTheContainersLast) {
  Fixture f;
  EXPECT_EQ(f.Sample(Hour(2), kGi), Outcome::kCounted);
  EXPECT_EQ(f.Sample(Hour(2), kGi), Outcome::kRepeated);
  EXPECT_EQ(f.Sample(Hour(1), kGi), Outcome::kRepeated);
  EXPECT_EQ(f.Sample(Hour(1), kGi, "b"), Outcome::kCounted);
  EXPECT_EQ(f.pod().AddSample("other", Hour(3), Observation::Of({1, 1}), Hour(3)),
            Outcome::kUntracked);
  EXPECT_EQ(f.pod().AddSample("app", Hour(3), Observation::Of({-1, -1}), Hour(3)),
            Outcome::kRepeated);
  EXPECT_EQ(f.samples(), 2);
  EXPECT_EQ(ToTime(f.history().aggregate().first_sample), Hour(1));
  EXPECT_EQ(ToTime(f.history().aggregate().last_sample), Hour(2));
}

TEST(SampleTest, AWrongClockNeitherWipesHistoryNorShutsOutSamples) {
  Fixture f;
  f.Sample(Hour(0), kGi);
  EXPECT_EQ(f.pod().AddSample("app", Hour(24 * 400), Observation::Of({1, 1}), Hour(0)),
            Outcome::kFuture);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf1Gi, 1}}));
  EXPECT_EQ(f.pod().AddSample("app", Hour(5), Observation::Of({1, 1}), Hour(0)), Outcome::kCounted);
  EXPECT_EQ(f.pod().AddSample("app", Hour(1), Observation::Of({1, 1}), Hour(1)), Outcome::kCounted);
}

TEST(PeakTest, EachContainerGivesOnePeakAWindow) {
  struct Event {
    double hour;
    Amount bytes;
    bool kill = false;
  };
  const struct {
    std::string_view name;
    std::vector<Event> events;
    Peaks want;
  } kCases[] = {
      {"a higher one replaces it", {{0, kGi}, {1, 2 * kGi}, {2, kGi}}, {{kBucketOf2Gi, 1}}},
      {"the end belongs to the next",
       {{0, 2 * kGi}, {24, kGi}},
       {{kBucketOf2Gi, 1}, {kBucketOf1Gi, 2}}},
      {"a gap keeps the phase", {{0, 2 * kGi}, {80, kGi}}, {{kBucketOf2Gi, 1}, {kBucketOf1Gi, 8}}},
      {"a late sample is dropped", {{0, kGi}, {2, kGi}, {1, 2 * kGi}}, {{kBucketOf1Gi, 1}}},
      {"a window opened by zero rises", {{0, 0}, {1, kGi}}, {{kBucketOf1Gi, 1}}},
      {"a kill bumps the request", {{0, kMi}, {1, kGi, true}}, {{kBucketOf1GiBumped, 1}}},
      {"or the usage, if higher", {{0, kGi}, {1, kMi, true}}, {{kBucketOf1GiBumped, 1}}},
      {"bumps do not compound",
       {{0, kGi}, {1, kGi, true}, {2, kGi, true}},
       {{kBucketOf1GiBumped, 1}}},
      {"by 100Mi at least", {{0, 100 * kMi, true}}, {{14, 1}}},
      {"a kill just before the window's end, told after it",
       {{0, kGi}, {24, kGi}, {23.99, kGi, true}},
       {{kBucketOf1Gi, 1}, {kBucketOf1GiBumped, 2}}},
      {"a kill from days ago", {{0, kGi}, {-48, 2 * kGi, true}}, {{kBucketOf1Gi, 1}}},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Fixture f;
    for (const Event& e : c.events)
      e.kill ? f.Kill(Hour(e.hour), e.bytes) : f.Sample(Hour(e.hour), e.bytes);
    EXPECT_EQ(f.peaks(), c.want);
  }
}

TEST(PeakTest, RulesAreByContainerAndGoWithTheirOverride) {
  Fixture f;
  f.workload.SetOverrides({{"*", {.oom_bump_ratio = 3}}, {"app", {.oom_bump_ratio = 2}}});
  EXPECT_EQ(f.workload.RulesFor("other").oom_bump_ratio, 3);
  f.Kill(Hour(0), kGi);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf2Gi, 1}}));
  f.workload.SetOverrides({});
  EXPECT_EQ(f.workload.RulesFor("app").oom_bump_ratio, 1.2);
}

TEST(KillTest, CountsOnceForEachPod) {
  Fixture f;
  EXPECT_EQ(f.Kill(Hour(0), kGi), Outcome::kCounted);
  EXPECT_EQ(f.Kill(Hour(0), 2 * kGi), Outcome::kRepeated);
  EXPECT_EQ(f.Kill(Hour(0), kGi, "b"), Outcome::kCounted);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf1GiBumped, 2}}));
  EXPECT_EQ(f.history().unsaved(), History::Unsaved::kEvent);
}

// A StatefulSet's pod is evicted and its successor crashes in a loop; then the event is replayed.
TEST(KillTest, AnOldReportDoesNotCountAgainAfterManyNewerOnes) {
  Fixture f;
  for (int i = 0; i < 10; ++i) ASSERT_EQ(f.Kill(Hour(0.1 * i), kGi), Outcome::kCounted);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(f.Kill(Hour(0.1 * i), kGi), Outcome::kRepeated) << i;
}

TEST(KillTest, OfGonePodsOnlyTheLatestAreRemembered) {
  Fixture f;
  for (int i = 0; i < 100; ++i) f.Kill(Hour(0.01 * i), kGi, std::to_string(i));
  std::erase_if(f.pods, [](const auto& pod) { return pod.first != "0"; });
  f.workload.EndLoop(Hour(1));
  EXPECT_EQ(f.history().kills().size(), 1 + 16);
  EXPECT_EQ(f.Kill(Hour(0), kGi, "0"), Outcome::kRepeated);
}

TEST(RetirementTest, TakesAHundredLoopsInWhichOtherPodsRun) {
  Fixture f;
  f.Sample(Hour(0), kGi);
  f.pods.clear();
  const auto loops = [&](int count) {
    for (int i = 0; i < count; ++i) EXPECT_THAT(f.workload.EndLoop(Hour(1)), IsEmpty());
    return f.history().retired();
  };
  EXPECT_FALSE(loops(200)) << "scaled to zero";
  f.pod("b", {"renamed"}).SetRunning(false);
  EXPECT_FALSE(loops(200)) << "between runs";
  f.pod("b").SetRunning(true);
  EXPECT_FALSE(loops(99));
  EXPECT_TRUE(loops(1));
  f.pod("c");
  EXPECT_FALSE(loops(1)) << "it came back";
  EXPECT_EQ(f.samples(), 1);
  f.pods.erase("c");
  EXPECT_TRUE(loops(100));
  EXPECT_THAT(f.workload.EndLoop(Hour(8 * 24)), ElementsAre("app"));
}

TEST(PodTest, FeedsEveryWorkloadThatItHasJoinedAndOutlivesThem) {
  Fixture f;
  {
    HistorySet other(f.options);
    f.pod().Join(other, std::vector<std::string>{"app"});
    f.Sample(Hour(0), kGi);
    EXPECT_EQ(other.Find("app")->aggregate().sample_count, 1);
  }
  f.pod().Join(f.workload, std::vector<std::string>{"proxy", "app"});
  f.Sample(Hour(1), 2 * kGi);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf2Gi, 1}})) << "joining again keeps the window";
  EXPECT_EQ(f.workload.pods().size(), 1);
}

TEST(SnapshotTest, WithholdsOpenPeaksAndCarriesOnWithThem) {
  Fixture before;
  before.Sample(Hour(0), 2 * kGi);
  before.Sample(Hour(24), kGi);
  EXPECT_EQ(PeaksOf(before.history().Save(Hour(48), kAllWindows).aggregate), before.peaks());
  for (const bool pod_first : {true, false}) {
    Snapshot snapshot = before.history().Save(Hour(25), kAllWindows);
    EXPECT_EQ(PeaksOf(snapshot.aggregate), (Peaks{{kBucketOf2Gi, 1}}));
    Fixture after;
    if (pod_first) after.pod();
    after.history().Absorb(std::move(snapshot), Source::kSamePods);
    EXPECT_EQ(after.peaks(), before.peaks());
    EXPECT_EQ(after.Sample(Hour(24), kGi), Outcome::kRepeated);
    after.Sample(Hour(26), 2 * kGi);
    EXPECT_EQ(after.peaks(), (Peaks{{kBucketOf2Gi, 3}}));
  }
}

TEST(SnapshotTest, PeaksPastTheLimitDoNotCountTwice) {
  Fixture before;
  Fixture after;
  before.Sample(Hour(0), 2 * kGi, "large");
  before.Sample(Hour(0), kGi, "small");
  after.history().Absorb(before.history().Save(Hour(0), /*max_windows=*/1), Source::kSamePods);
  after.Sample(Hour(0), kGi, "large");
  after.Sample(Hour(0), kGi, "small");
  EXPECT_EQ(after.peaks(), before.peaks());
}

// A hand-over, where a job ran out of memory and was deleted after the last checkpoint.
TEST(SnapshotTest, AKillThatOnlyTheShorterSideSawIsKept) {
  for (const bool checkpoint_first : {true, false}) {
    for (const bool both_saw_it : {true, false}) {
      Fixture stored;
      Fixture live;
      stored.Steady(0, 2);
      live.Steady(1, 2.5);
      live.Kill(Hour(2.25), kGi, "job");
      if (both_saw_it) stored.Kill(Hour(2.25), kGi, "job");
      live.pods.erase("job");
      stored.pods.erase("job");
      Fixture& ours = checkpoint_first ? stored : live;
      ours.workload.Inherit((checkpoint_first ? live : stored).workload, Source::kSamePods);
      EXPECT_EQ(ours.peaks()[kBucketOf1GiBumped], 1.07) << checkpoint_first << both_saw_it;
    }
  }
}

TEST(SnapshotTest, TimeThatBothSidesWatchedCountsOnce) {
  const struct {
    std::string_view name;
    double ours[2];
    double theirs[2];
    Source source;
    int want_hours;
  } kCases[] = {
      {"the same", {0, 2}, {0, 2}, Source::kSamePods, 2},
      {"ours is longer", {0, 4}, {1, 3}, Source::kSamePods, 4},
      {"theirs is longer", {2, 4}, {0, 4}, Source::kSamePods, 4},
      {"one after the other", {2, 4}, {0, 2}, Source::kSamePods, 4},
      {"other pods", {0, 2}, {0, 2}, Source::kOtherPods, 4},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Fixture ours;
    Fixture theirs;
    ours.Steady(c.ours[0], c.ours[1]);
    theirs.Steady(c.theirs[0], c.theirs[1]);
    ours.history().Absorb(theirs.history().Save(Hour(4), kAllWindows), c.source);
    EXPECT_EQ(ours.samples(), c.want_hours * 60);
    ASSERT_EQ(ours.peaks().size(), 1);
    EXPECT_LT(ours.peaks()[kBucketOf1Gi], 1.1) << "one pod, one window";
  }
}

}  // namespace
}  // namespace vpa::model
