// Which statuses are written, when, and in what order.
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

TEST(StatusWriterTest, WritesKillsThenTargetsThenBounds) {
  Rig rig;
  rig.options.workers = 1;
  for (const char* app : {"blocker", "bounds", "target", "killed"}) rig.AddApp(app);
  rig.Start();
  rig.RunLoops(1);
  rig.clock.Advance(absl::Seconds(30));
  rig.server.Hang(kStatusWrites);
  rig.Kill("blocker");  // its write takes the one worker
  rig.SetUsage("target", 500, 4 * kGi);
  rig.RunLoops(1);  // a second sample narrows all bounds
  rig.Kill("killed");
  rig.clock.Advance(absl::Seconds(1));

  const absl::Time healed = rig.clock.WallTime();
  rig.server.Heal();
  rig.clock.Advance(absl::Seconds(1));
  std::vector<std::string> order;
  for (const auto& call : rig.server.Calls(kStatusWrites)) {
    if (call.time >= healed && call.name != "blocker") order.push_back(call.name);
  }
  EXPECT_THAT(order, ElementsAre("killed", "target", "bounds"));
}

TEST(StatusWriterTest, LetsBoundsDriftWithinTheTolerance) {
  // After n minutes the upper bound is 1 + 1440 / n times the target. From minute 200 to 220 it
  // falls by 0.44% to 0.40% a loop.
  const struct {
    double tolerance;
    int least_writes;
    int most_writes;
  } kCases[] = {{0, 20, 20}, {0.01, 6, 7}, {0.05, 1, 2}};
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.tolerance);
    Rig rig;
    rig.options.status_tolerance = c.tolerance;
    rig.AddApp("web");
    rig.Start();
    rig.RunLoops(201);
    const int before = rig.server.Count(kStatusWrites);
    rig.RunLoops(20);
    EXPECT_GE(rig.server.Count(kStatusWrites) - before, c.least_writes);
    EXPECT_LE(rig.server.Count(kStatusWrites) - before, c.most_writes);
  }
}

TEST(StatusWriterTest, WritesAChangedTargetWhateverTheTolerance) {
  Rig rig;
  rig.options.status_tolerance = 1;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(5);
  rig.SetUsage("web", 500, 1100 * kMi);
  rig.RunLoops(1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(1100 * kMi));
}

TEST(StatusWriterTest, DoesNotLowerATargetForWantOfData) {
  constexpr FakeApiServer::Filter kCheckpointLists = {"list", kCheckpointResource};
  const struct {
    std::string_view name;
    FakeApiServer::Filter fails;
    model::Amount published;
    testing::Matcher<model::Amount> want;
  } kCases[] = {
      {"nothing is missing", {"list", "events"}, 8 * kGi, IsTargetFor(kGi)},
      {"no metrics", kMetricsFetches, 8 * kGi, 8 * kGi},
      {"no checkpoints", kCheckpointLists, 8 * kGi, 8 * kGi},
      {"no checkpoints, but a rise", kCheckpointLists, 100 * kMi, IsTargetFor(kGi)},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.AddApp("web");
    rig.SetPublishedMemory("web", c.published);
    rig.server.Fail(c.fails, StatusCode::kUnavailable);
    rig.Start();
    rig.RunLoops(10);
    EXPECT_THAT(rig.Published("web"), c.want);
    rig.server.Heal();
    rig.RunLoops(1);
    EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  }
}

TEST(StatusWriterTest, BelievesInALackOfUsageAfterFiveLoops) {
  Rig rig;
  rig.AddApp("web");
  rig.server.ClearUsage();
  rig.SetPublishedMemory("web", 8 * kGi);
  rig.Start();
  rig.RunLoops(10);  // replies with no pod at all say nothing about this one
  EXPECT_EQ(rig.Metric("snug_empty_metrics_replies_total"), 10);
  rig.AddApp("other");
  rig.RunLoops(4);
  EXPECT_EQ(rig.Published("web"), 8 * kGi);
  rig.RunLoops(1);
  EXPECT_EQ(rig.Published("web"), 250 * kMi);  // the floor
}

TEST(StatusWriterTest, HasOneWriteInFlightForAVpa) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Hang(kStatusWrites);
  rig.Start();
  rig.RunLoops(1);
  rig.Kill("web");
  rig.clock.Advance(absl::Seconds(10));
  EXPECT_EQ(rig.server.Count(kStatusWrites), 1);

  rig.server.Heal();
  rig.clock.Advance(absl::Seconds(1));
  EXPECT_EQ(rig.server.Count(kStatusWrites), 2);
  EXPECT_GT(rig.Published("web"), 2 * kGi);  // what it was killed at
}

TEST(StatusWriterTest, RetriesAFailedWriteInTheNextLoop) {
  const struct {
    StatusCode code;
    int want_errors;
  } kCases[] = {
      {StatusCode::kUnavailable, 1},
      {StatusCode::kPermissionDenied, 1},
      {StatusCode::kInvalidArgument, 1},
      {StatusCode::kNotFound, 0},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(absl::StatusCodeToString(c.code));
    Rig rig;
    rig.AddApp("web");
    rig.server.Fail(kStatusWrites, c.code, /*times=*/1);
    rig.Start();
    rig.RunLoops(1);
    rig.server.ClearUsage();  // so that only the failure calls for another write
    rig.clock.Advance(absl::Seconds(50));
    EXPECT_EQ(rig.Published("web"), 0);
    rig.RunLoops(1);
    EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
    EXPECT_EQ(rig.Metric(R"(snug_writes_total{kind="status",result="error"})"), 1);
    EXPECT_EQ(rig.Metric(R"(snug_writes_total{kind="status",result="ok"})"), 1);
    EXPECT_EQ(rig.Metric(R"(snug_errors_total{type="status_write"})"), c.want_errors);
  }
}

TEST(StatusWriterTest, RefusalsFailTheHealthCheckUnlessAWriteWasEverTaken) {
  for (const StatusCode code : {StatusCode::kInvalidArgument, StatusCode::kNotFound}) {
    Rig rig;
    rig.AddApp("web");
    rig.server.Fail(kStatusWrites, code);
    rig.Start();
    rig.RunLoops(20);
    EXPECT_FALSE(rig.CheckHealth().ok()) << code;

    rig.server.Heal();
    rig.RunLoops(1);
    rig.server.Fail(kStatusWrites, StatusCode::kInvalidArgument);
    rig.SetUsage("web", 500, 2 * kGi);
    rig.RunLoops(20);
    EXPECT_EQ(rig.CheckHealth(), absl::OkStatus()) << code;
  }
}

TEST(StatusWriterTest, RestoresAStatusThatSomeoneElseChanged) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(1);
  rig.server.ClearUsage();
  rig.SetPublishedMemory("web", 8 * kGi);
  rig.RunLoops(1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
}

TEST(StatusWriterTest, ALateReplyDoesNotHideAChangeThatFollowedTheWrite) {
  Rig rig;
  rig.AddApp("web");
  rig.server.DelayReplies(absl::Seconds(30));
  rig.Start();
  rig.clock.Advance(absl::Seconds(10));
  ASSERT_THAT(rig.Published("web"), IsTargetFor(kGi));
  rig.server.ClearUsage();
  rig.SetPublishedMemory("web", 8 * kGi);
  rig.clock.Advance(absl::Minutes(2));
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
}

TEST(StatusWriterTest, ForgetsADeletedVpa) {
  const struct {
    std::string_view name;
    bool in_flight;
    bool created_again;
    int want_writes;  // of both VPAs, before the next loop
  } kCases[] = {
      {"queued", false, false, 1},
      {"queued, and created again", false, true, 1},
      {"in flight", true, false, 2},
      {"in flight, and created again", true, true, 2},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.options.workers = 1;
    rig.AddApp("a");
    rig.AddApp("b");
    rig.server.Hang(kStatusWrites);
    rig.Start();
    rig.RunLoops(1);
    const bool delete_a = (rig.server.Calls(kStatusWrites).at(0).name == "a") == c.in_flight;
    const std::string deleted = delete_a ? "a" : "b";
    rig.server.Delete(kVpaResource, kShop, deleted);
    if (c.created_again) rig.server.Put(kVpaResource, VpaJson(deleted));
    rig.clock.Advance(absl::Seconds(1));
    rig.server.Heal();
    rig.clock.Advance(absl::Seconds(1));
    EXPECT_EQ(rig.server.Count(kStatusWrites), c.want_writes);
    EXPECT_THAT(rig.Published(delete_a ? "b" : "a"), IsTargetFor(kGi));
    EXPECT_THAT(rig.removed(), ElementsAre(deleted));

    rig.SetUsage(deleted, 500, 4 * kGi);
    rig.RunLoops(1);
    EXPECT_THAT(rig.Published(deleted), c.created_again ? IsTargetFor(4 * kGi) : 0);
    EXPECT_EQ(rig.Metric(R"(snug_errors_total{type="status_write"})"), 0);
  }
}

}  // namespace
}  // namespace vpa::recommender
