// How checkpoints are loaded, saved and collected.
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
using testing::IsEmpty;
using testing::StartsWith;

constexpr FakeApiServer::Filter kReads = {"get", kCheckpointResource};
constexpr std::string_view kErrors = R"(snug_errors_total{type="checkpoint"})";

TEST(CheckpointKeeperTest, LoadsFromTheListOrOnDemand) {
  for (const bool vpa_comes_later : {false, true}) {
    SCOPED_TRACE(vpa_comes_later);
    Rig rig;
    rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web"));
    rig.Start();
    if (vpa_comes_later) rig.RunLoops(1);
    rig.AddApp("web");
    rig.RunLoops(1);
    EXPECT_EQ(rig.server.Count(kReads), vpa_comes_later ? 1 : 0);
    EXPECT_THAT(rig.Published("web"), IsTargetFor(4 * kGi));
    EXPECT_TRUE(rig.Shutdown());
    EXPECT_EQ(rig.SavedSamples("web-app"), 1001);
  }
}

TEST(CheckpointKeeperTest, RetriesALoadAndWritesNothingUntilThen) {
  Rig rig;
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web"));
  rig.Start();
  rig.RunLoops(1);
  rig.server.Fail(kReads, StatusCode::kUnavailable);
  rig.AddApp("web");
  rig.clock.Advance(absl::Seconds(12));
  EXPECT_EQ(rig.server.Count(kReads), 3);  // every 5 s
  rig.RunLoops(2);
  EXPECT_EQ(rig.server.Count({"write"}), 0);
  EXPECT_EQ(rig.Metric(kErrors), 2);

  rig.server.Heal();
  rig.RunLoops(1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(4 * kGi));
  EXPECT_EQ(rig.history("web").aggregate().sample_count, 1003);
}

TEST(CheckpointKeeperTest, ACheckpointThatIsGoneEndsTheLoad) {
  Rig rig;
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web"));
  rig.server.Hang({"watch", kCheckpointResource});
  rig.Start();
  rig.RunLoops(1);
  rig.server.Delete(kCheckpointResource, kShop, "web-app");
  rig.AddApp("web");
  rig.RunLoops(1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  EXPECT_EQ(rig.SavedSamples("web-app"), 1);
}

TEST(CheckpointKeeperTest, SavesNothingUntilTheListArrives) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web"));
  rig.server.Fail({"list", kCheckpointResource}, StatusCode::kUnavailable);
  rig.Start();
  rig.RunLoops(3);
  EXPECT_EQ(rig.server.Count(kSaves), 0);
  rig.server.Heal();
  rig.RunLoops(1);
  EXPECT_EQ(rig.SavedSamples("web-app"), 1004);
}

TEST(CheckpointKeeperTest, SpreadsPeriodicSavesOverTheInterval) {
  Rig rig;
  rig.options.checkpoint_interval = absl::Minutes(3);
  for (const char* app : {"a", "b", "c"}) rig.AddApp(app);
  rig.Start();
  // A first recommendation is saved at once. Each loop adds a sample.
  const std::vector<int64_t> kWant[] = {{1, 1, 1}, {1, 2, 1}, {1, 2, 3},
                                        {4, 2, 3}, {4, 5, 3}, {4, 5, 6}};
  for (const std::vector<int64_t>& want : kWant) {
    rig.RunLoops(1);
    EXPECT_EQ(want, (std::vector{rig.SavedSamples("a-app"), rig.SavedSamples("b-app"),
                                 rig.SavedSamples("c-app")}));
  }
}

TEST(CheckpointKeeperTest, SavesEarlyOnlyWhatACrashMustNotLose) {
  const struct {
    std::string_view name;
    void (*change)(Rig&);
    int want_saves;
  } kCases[] = {
      {"more CPU", [](Rig& rig) { rig.SetUsage("web", 4000, kGi); }, 0},
      {"less memory", [](Rig& rig) { rig.SetUsage("web", 500, kGi / 2); }, 0},
      {"more memory", [](Rig& rig) { rig.SetUsage("web", 500, 2 * kGi); }, 1},
      {"a kill", [](Rig& rig) { rig.Kill("web"); }, 1},
      {"a deleted checkpoint",
       [](Rig& rig) { rig.server.Delete(kCheckpointResource, kShop, "web-app"); }, 1},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.AddApp("web");
    rig.Start();
    rig.RunLoops(1);
    c.change(rig);
    rig.RunLoops(3);
    EXPECT_EQ(rig.server.Count(kSaves) - 1, c.want_saves);
    EXPECT_THAT(rig.CheckpointNames(), ElementsAre("web-app"));
  }
}

TEST(CheckpointKeeperTest, DoesNotSaveAnIdleHistoryAgain) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(1);
  rig.server.ClearUsage();
  rig.RunLoops(40);
  EXPECT_TRUE(rig.Shutdown());
  EXPECT_EQ(rig.server.Count(kSaves), 1);
}

TEST(CheckpointKeeperTest, SavesWhatCameUpDuringASave) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Hang(kSaves);
  rig.Start();
  rig.RunLoops(1);
  rig.Kill("web");
  rig.clock.Advance(absl::Seconds(1));
  EXPECT_EQ(rig.server.Count(kSaves), 1);
  rig.server.Heal();
  rig.clock.Advance(absl::Seconds(1));
  EXPECT_EQ(rig.Saved("web")->Find("app")->kills().size(), 1);
}

TEST(CheckpointKeeperTest, RetriesAFailedSaveInTheNextLoop) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(15);
  rig.server.Fail(kSaves, StatusCode::kUnavailable, /*times=*/1);
  rig.RunLoops(1);
  EXPECT_EQ(rig.SavedSamples("web-app"), 1);
  rig.RunLoops(1);
  EXPECT_EQ(rig.SavedSamples("web-app"), 17);
  EXPECT_EQ(rig.Metric(kErrors), 1);
}

TEST(CheckpointKeeperTest, TakesAnotherNameIfItsOwnIsAnotherVpas) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Put(kVpaResource, VpaJson("other", "another-recommender"));
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "other"));
  const Json before = rig.server.Get(kCheckpointResource, kShop, "web-app");
  rig.Start();
  rig.RunLoops(1);
  ASSERT_THAT(rig.CheckpointNames(), ElementsAre("web-app", StartsWith("web-app-")));
  EXPECT_EQ(rig.SavedSamples(rig.CheckpointNames()[1]), 1);
  rig.RunLoops(1);
  EXPECT_EQ(rig.Metric(kErrors), 0);

  rig.Start();
  rig.RunLoops(1);
  ASSERT_EQ(rig.CheckpointNames().size(), 2);
  EXPECT_EQ(rig.SavedSamples(rig.CheckpointNames()[1]), 2);
  EXPECT_EQ(rig.server.Get(kCheckpointResource, kShop, "web-app"), before);
}

TEST(CheckpointKeeperTest, ReadsAnObjectThatHasChangedBeforeWritingItAgain) {
  const struct {
    std::string_view version;
    int64_t want_samples;
    size_t want_objects;
  } kCases[] = {
      {"v3", 2, 1},      // our history replaces it
      {"v99", 1000, 2},  // our history goes beside it
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.version);
    Rig rig;
    rig.AddApp("web");
    rig.server.Hang({"watch", kCheckpointResource});
    rig.Start();
    rig.RunLoops(1);
    rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web", c.version));
    rig.Kill("web");
    rig.clock.Advance(absl::Seconds(1));
    EXPECT_EQ(rig.Metric(R"(snug_writes_total{kind="checkpoint",result="error"})"), 1);
    EXPECT_EQ(rig.server.Count(kReads), 1);
    EXPECT_EQ(rig.SavedSamples("web-app"), 1000);

    rig.RunLoops(1);
    EXPECT_EQ(rig.SavedSamples("web-app"), c.want_samples);
    EXPECT_EQ(rig.CheckpointNames().size(), c.want_objects);
    EXPECT_EQ(rig.Saved("web")->Find("app")->kills().size(), 1);
  }
}

TEST(CheckpointKeeperTest, ReadsWhatSeemedToBeTheEchoOfAWriteThatFailed) {
  Rig rig;
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(1);
  rig.server.Hang({"write", kCheckpointResource});
  rig.Kill("web");
  rig.clock.Advance(absl::Seconds(1));
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web", "v99"));
  rig.clock.Advance(absl::Seconds(1));
  EXPECT_EQ(rig.server.Count(kReads), 0);

  rig.clock.Advance(absl::Minutes(1));  // the write times out
  EXPECT_EQ(rig.server.Count(kReads), 1);
  rig.server.Heal();
  rig.RunLoops(1);
  EXPECT_EQ(rig.SavedSamples("web-app"), 1000);
  EXPECT_EQ(rig.CheckpointNames().size(), 2);
}

TEST(CheckpointKeeperTest, LeavesAnUnreadableObjectAlone) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web", "v99"));
  const Json before = rig.server.Get(kCheckpointResource, kShop, "web-app");
  rig.Start();
  rig.RunLoops(1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  EXPECT_THAT(rig.CheckpointNames(), ElementsAre("web-app", StartsWith("web-app-")));
  EXPECT_EQ(rig.Metric("snug_unreadable_checkpoints"), 1);

  rig.server.Delete(kVpaResource, kShop, "web");
  rig.RunLoops(10);
  EXPECT_THAT(rig.server.All(kCheckpointResource), ElementsAre(before));
}

TEST(CheckpointKeeperTest, CollectsOnlyCheckpointsWhoseVpaIsSurelyGone) {
  const struct {
    std::string_view name;
    void (*set_up)(Rig&);
    bool want_kept;
  } kCases[] = {
      {"no VPA", [](Rig&) {}, false},
      {"ours", [](Rig& rig) { rig.server.Put(kVpaResource, VpaJson("web")); }, true},
      {"another recommender's",
       [](Rig& rig) { rig.server.Put(kVpaResource, VpaJson("web", "another")); }, true},
      {"one that the watch has not shown yet",
       [](Rig& rig) {
         rig.server.Hang({"watch", kVpaResource});
         rig.clock.Advance(absl::Seconds(1));
         rig.server.Put(kVpaResource, VpaJson("web"));
       },
       true},
      {"the watch fails",
       [](Rig& rig) { rig.server.Fail({"watch", kVpaResource}, StatusCode::kUnavailable); }, true},
      {"the server cannot confirm",
       [](Rig& rig) { rig.server.Fail({"get", kVpaResource}, StatusCode::kUnavailable); }, true},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web"));
    rig.Start();
    c.set_up(rig);
    rig.clock.Advance(absl::Minutes(9.5));
    EXPECT_THAT(rig.CheckpointNames(), ElementsAre("web-app"));
    rig.RunLoops(1);
    EXPECT_EQ(rig.CheckpointNames().size(), c.want_kept ? 1 : 0);
  }
}

TEST(CheckpointKeeperTest, DeletesTheCheckpointOfAContainerThatHasExpired) {
  Rig rig;
  rig.options.engine.model.memory = {.window = std::chrono::hours(1), .window_count = 2};
  rig.AddApp("web");
  rig.Start();
  rig.RunLoops(1);
  rig.server.Put("pods", PodJson({.app = "web", .container = "new"}));
  rig.server.SetUsage(kShop, "web-0", {500, kGi, "new"});
  rig.RunLoops(115);
  EXPECT_THAT(rig.CheckpointNames(), ElementsAre("web-app", "web-new"));
  rig.RunLoops(10);  // past two hours
  EXPECT_THAT(rig.CheckpointNames(), ElementsAre("web-new"));
}

TEST(CheckpointKeeperTest, AFlushRetriesAHundredTimes) {
  const struct {
    int failures;
    int want_attempts;
    int64_t want_samples;
  } kCases[] = {{0, 1, 5}, {3, 4, 5}, {100, 101, 5}, {1000, 101, 1}};
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.failures);
    Rig rig;
    rig.AddApp("web");
    rig.Start();
    rig.RunLoops(5);
    rig.server.Fail(kSaves, StatusCode::kUnavailable, c.failures);
    EXPECT_TRUE(rig.Shutdown());
    EXPECT_EQ(rig.server.Count(kSaves) - 1, c.want_attempts);
    EXPECT_EQ(rig.SavedSamples("web-app"), c.want_samples);
  }
}

TEST(CheckpointKeeperTest, AFlushHasNoRateLimit) {
  Rig rig;
  rig.options.rate_limit = {.qps = 0.01, .burst = 1};
  for (const char* app : {"a", "b", "c"}) rig.AddApp(app);
  rig.Start();
  rig.RunLoops(1);
  EXPECT_EQ(rig.CheckpointNames().size(), 1);
  EXPECT_TRUE(rig.Shutdown());
  EXPECT_THAT(rig.CheckpointNames(), ElementsAre("a-app", "b-app", "c-app"));
}

TEST(CheckpointKeeperTest, AFlushWaitsForItsWrites) {
  Rig rig;
  rig.AddApp("web");
  rig.server.Hang(kSaves);
  rig.Start();
  rig.RunLoops(1);
  EXPECT_FALSE(rig.Shutdown());
  EXPECT_THAT(rig.CheckpointNames(), IsEmpty());
}

}  // namespace
}  // namespace vpa::recommender
