// The loop: how it starts, keeps time, reacts between ticks, and stops.
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/matchers.h"
#include "tests/service/rig.h"

namespace vpa::recommender {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::ElementsAreArray;

std::vector<std::string> Listed(const Rig& rig) {
  std::vector<std::string> resources;
  for (const auto& call : rig.server.Calls({"list"})) resources.push_back(call.resource);
  return resources;
}

// In whole seconds from the start.
std::vector<int64_t> LoopTimes(const Rig& rig) {
  std::vector<int64_t> times;
  for (const auto& call : rig.server.Calls(kMetricsFetches)) {
    times.push_back(absl::ToInt64Seconds(call.time - model::kStart));
  }
  return times;
}

TEST(LoopTest, StartUpWaitsForEachListInTurn) {
  const std::vector<std::string_view> kOrder = {kVpaResource, "deployments",       "pods",
                                                "events",     kCheckpointResource, kPodMetrics};
  const struct {
    std::string_view slow;
    size_t want_lists;
  } kCases[] = {
      {kVpaResource, 1},        {"deployments", 2}, {"pods", 4},
      {kCheckpointResource, 5}, {kPodMetrics, 6},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.slow);
    Rig rig;
    rig.AddApp("web");
    rig.server.Hang({"list", c.slow});
    rig.Start();
    rig.clock.Advance(absl::Seconds(10));
    EXPECT_THAT(Listed(rig), ElementsAreArray(kOrder.data(), c.want_lists));
    EXPECT_EQ(rig.server.Count({"write"}), 0);
    EXPECT_FALSE(rig.Find("web").ok());

    rig.server.Heal();
    rig.clock.Advance(absl::Seconds(1));
    EXPECT_THAT(Listed(rig), ElementsAreArray(kOrder));
    EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
    EXPECT_TRUE(rig.Find("web").ok());
  }
}

TEST(LoopTest, StartUpWaitsTwentySecondsForTargets) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Hang({"list", "deployments"});
  rig.Start();
  rig.RunLoops(1);
  EXPECT_THAT(LoopTimes(rig), ElementsAre(20));
  EXPECT_EQ(rig.server.Count(kStatusWrites), 0);

  rig.server.Heal();
  rig.RunLoops(1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  EXPECT_EQ(rig.history("web").aggregate().sample_count, 2);  // one from before it was linked
}

TEST(LoopTest, KeepsAFixedRateWithOneTickAfterAnOverrun) {
  const struct {
    std::string_view name;
    int second_loop_ends;
    std::vector<int64_t> want;
  } kCases[] = {
      {"slow", 17, {0, 10, 20, 30, 40, 50, 60}},
      {"past one tick", 25, {0, 10, 25, 30, 40, 50, 60}},
      {"past three ticks", 45, {0, 10, 45, 50, 60}},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.options.interval = absl::Seconds(10);
    rig.Start();
    rig.RunLoops(1);
    rig.server.Hang(kMetricsFetches);
    rig.clock.Advance(absl::Seconds(c.second_loop_ends) - rig.clock.elapsed());
    rig.server.Heal();
    rig.clock.Advance(absl::Seconds(65) - rig.clock.elapsed());
    EXPECT_EQ(LoopTimes(rig), c.want);
  }
}

TEST(LoopTest, SamplesOnWhileWritesHang) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Hang({"write"});
  rig.Start();
  rig.RunLoops(3);
  EXPECT_THAT(LoopTimes(rig), ElementsAre(0, 60, 120));
  EXPECT_EQ(rig.history("web").aggregate().sample_count, 3);
}

TEST(LoopTest, PublishesAndSavesAKillBetweenLoops) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(1);
  const model::Amount before = rig.Published("web");
  rig.Kill("web");
  rig.clock.Advance(absl::Milliseconds(100));
  EXPECT_GT(rig.Published("web"), before);
  EXPECT_EQ(rig.Saved("web")->Find("app")->kills().size(), 1);
  EXPECT_EQ(rig.Metric(R"(snug_oom_kills_total{outcome="counted"})"), 1);
  EXPECT_THAT(LoopTimes(rig), ElementsAre(0));
}

TEST(LoopTest, WritesNothingWithoutLeave) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(1);
  const int writes = rig.server.Count({"write"});
  EXPECT_EQ(writes, 2);  // a status and a checkpoint
  rig.may_write = false;
  rig.Kill("web");
  rig.RunLoops(20);
  rig.Shutdown();
  EXPECT_EQ(rig.server.Count({"write"}), writes);
}

TEST(LoopTest, IsUnhealthyAfterFifteenMinutesOfFailureThatARestartMightMend) {
  const struct {
    std::string_view name;
    FakeApiServer::Filter fails;
    StatusCode code;
    bool want_healthy;
  } kCases[] = {
      {"metrics", kMetricsFetches, StatusCode::kUnavailable, false},
      {"the watch of VPAs", {"watch", kVpaResource}, StatusCode::kUnavailable, false},
      {"the watch of pods", {"watch", "pods"}, StatusCode::kUnavailable, false},
      {"every status", kStatusWrites, StatusCode::kUnavailable, false},
      {"checkpoints", {"", kCheckpointResource}, StatusCode::kUnavailable, true},
      {"evictions", {"", "events"}, StatusCode::kPermissionDenied, true},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.AddApp("web");
    rig.server.Fail(c.fails, c.code);
    rig.Start();
    rig.clock.Advance(absl::Minutes(15));
    EXPECT_TRUE(rig.CheckHealth().ok());
    rig.clock.Advance(absl::Seconds(5));
    EXPECT_EQ(rig.CheckHealth().ok(), c.want_healthy);
    rig.server.Heal();
    rig.RunLoops(2);
    EXPECT_TRUE(rig.CheckHealth().ok());
  }
}

TEST(LoopTest, IsHealthyWhileStartUpWaits) {
  Rig rig;
  rig.server.Fail({"list", kVpaResource}, StatusCode::kNotFound);
  rig.Start();
  rig.clock.Advance(absl::Minutes(20));
  EXPECT_TRUE(rig.CheckHealth().ok());
  EXPECT_EQ(rig.Metric("snug_loops_total"), 0);
  EXPECT_GT(rig.Metric(R"(snug_feed_failures_total{feed="verticalpodautoscalers"})"), 0);
}

TEST(LoopTest, ShutdownSavesAndStops) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(5);
  rig.Kill("web");
  rig.clock.Advance(absl::Milliseconds(10));  // seen, but not yet counted
  ASSERT_EQ(rig.CountedKills(), 0);
  EXPECT_TRUE(rig.Shutdown());
  EXPECT_EQ(rig.SavedSamples("web-app"), 5);
  EXPECT_EQ(rig.Saved("web")->Find("app")->kills().size(), 1);

  rig.clock.Advance(absl::Minutes(20));
  EXPECT_EQ(rig.server.Count(kMetricsFetches), 5);
  EXPECT_FALSE(rig.Find("web").ok());
  EXPECT_TRUE(rig.CheckHealth().ok());
}

TEST(LoopTest, ShutdownBeforeTheFirstLoopEndsWritesNothing) {
  for (const std::string_view slow : {kVpaResource, kCheckpointResource, kPodMetrics}) {
    SCOPED_TRACE(slow);
    Rig rig;
    rig.AddApp("web");
    rig.server.Hang({"list", slow});
    rig.Start();
    rig.clock.Advance(absl::Seconds(1));
    EXPECT_TRUE(rig.Shutdown());
    rig.server.Heal();
    rig.clock.Advance(absl::Minutes(2));
    EXPECT_EQ(rig.server.Count({"write"}), 0);
    EXPECT_EQ(rig.Metric("snug_loops_total"), 0);
  }
}

}  // namespace
}  // namespace vpa::recommender
