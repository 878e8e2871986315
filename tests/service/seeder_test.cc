// How a VPA without a checkpoint waits for its history from Prometheus.
#include <climits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/harness.h"
#include "tests/service/fake_prometheus.h"
#include "tests/service/matchers.h"
#include "tests/service/rig.h"

namespace vpa::recommender {
namespace {

using Mode = FakePrometheus::Mode;
using testing::ElementsAre;
using testing::IsEmpty;

// Prometheus hangs whenever time advances, so that no outcome depends on the speed of a socket.
struct SeededRig : Rig {
  // A pod that runs, one that has gone, and another workload's.
  SeededRig()
      : SeededRig({{"web-0", 1, 2 * kGi},
                   {"web-7d4b9c8f6d-x2x4z", 1, 4 * kGi},
                   {"other-0", 8, 16 * kGi}}) {}
  explicit SeededRig(std::vector<FakePrometheus::Pod> pods) : prometheus(std::move(pods)) {
    options.prometheus = usage::PrometheusOptions{.server = {.address = prometheus.url(),
                                                             .query_timeout = absl::Hours(24),
                                                             .patience = absl::ZeroDuration()},
                                                  .length = absl::Hours(24)};
    AddApp("web");
  }

  // Ends the load that is under way, and lets its writes land.
  [[nodiscard]] bool Answer(Mode mode) {
    const auto ended = [&] {
      return log.Count("Loaded history") + log.Count("No history") +
             log.Count("Cannot load history");
    };
    const int before = ended();
    prometheus.SetMode(mode);
    const bool answered = clock.Await([&] { return ended() > before; });
    prometheus.SetMode(Mode::kHanging);
    clock.Advance(absl::Milliseconds(100));
    return answered;
  }

  bool Fetching() const { return HasCondition("web", "FetchingHistory"); }

  net::LogCapture log;
  FakePrometheus prometheus;
};

// 250 VPAs of one pod each, which make three batches. One pod in fifty has samples.
struct CrowdedRig : SeededRig {
  static constexpr int kApps = 250;

  static std::string App(int i) { return i == 0 ? "web" : absl::StrCat("app", i); }
  static bool HasSamples(int i) { return i % 50 == 0; }
  static std::vector<FakePrometheus::Pod> Pods() {
    std::vector<FakePrometheus::Pod> pods;
    pods.reserve(kApps);
    for (int i = 0; i < kApps; ++i) pods.push_back({App(i) + "-0", 1, 4 * kGi, HasSamples(i)});
    return pods;
  }

  CrowdedRig() : SeededRig(Pods()) {
    for (int i = 1; i < kApps; ++i) AddApp(App(i));
  }

  std::vector<std::string> FetchingApps() const {
    std::vector<std::string> apps;
    for (int i = 0; i < kApps; ++i) {
      if (HasCondition(App(i), "FetchingHistory")) apps.push_back(App(i));
    }
    return apps;
  }
};

TEST(SeederTest, PublishesAndSavesOnceTheHistoryIsIn) {
  SeededRig rig;
  rig.Start();
  rig.RunLoops(1);
  EXPECT_TRUE(rig.Fetching());
  EXPECT_EQ(rig.Published("web"), 0);
  EXPECT_EQ(rig.server.Count(kSaves), 0);

  ASSERT_TRUE(rig.Answer(Mode::kUp));
  EXPECT_FALSE(rig.Fetching());
  EXPECT_THAT(rig.Published("web"), IsTargetFor(4 * kGi));
  // A day of two pods. The one live sample lies within it.
  EXPECT_EQ(rig.SavedSamples("web-app"), 2 * 24 * 60);
  EXPECT_EQ(rig.Metric("snug_loops_total"), 1);
}

TEST(SeederTest, KeepsWhatWasSeenMeanwhile) {
  SeededRig rig;
  rig.SetUsage("web", 500, 8 * kGi);
  rig.Start();
  rig.RunLoops(1);
  rig.Kill("web");
  rig.RunLoops(1);
  ASSERT_TRUE(rig.Answer(Mode::kUp));
  EXPECT_GE(rig.Published("web"), 8 * kGi);
  EXPECT_GE(rig.SavedSamples("web-app"), 2 * 24 * 60);
  EXPECT_EQ(rig.Saved("web")->Find("app")->kills().size(), 1);
}

TEST(SeederTest, AVpaWithACheckpointDoesNotWait) {
  SeededRig rig;
  rig.server.Put(kCheckpointResource, CheckpointJson("web-app", "web"));
  rig.Start();
  rig.RunLoops(1);
  EXPECT_FALSE(rig.Fetching());
  EXPECT_THAT(rig.Published("web"), IsTargetFor(4 * kGi));
  EXPECT_EQ(rig.SavedSamples("web-app"), 1001);
}

TEST(SeederTest, FollowsLiveSamplesUpwardsOnceOverdue) {
  const struct {
    std::string_view name;
    model::Amount published;
    testing::Matcher<model::Amount> want;
  } kCases[] = {
      {"no target", 0, IsTargetFor(kGi)},
      {"a lower target", 100 * kMi, IsTargetFor(kGi)},
      {"a higher target", 8 * kGi, 8 * kGi},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    SeededRig rig;
    if (c.published > 0) rig.SetPublishedMemory("web", c.published);
    rig.Start();
    rig.RunLoops(5);
    EXPECT_EQ(rig.Published("web"), c.published);
    rig.RunLoops(1);  // five minutes after the first
    EXPECT_THAT(rig.Published("web"), c.want);
    EXPECT_TRUE(rig.Fetching());
  }
}

TEST(SeederTest, SavesNothingUntilItIsSettled) {
  SeededRig rig;
  rig.Start();
  rig.RunLoops(1);
  rig.Kill("web");
  rig.RunLoops(20);
  EXPECT_EQ(rig.CountedKills(), 1);
  EXPECT_TRUE(rig.Shutdown());
  EXPECT_EQ(rig.server.Count(kSaves), 0);
}

TEST(SeederTest, StopsWaitingUnlessPrometheusMaySoonBeBack) {
  const struct {
    std::string_view name;
    Mode mode;
    int after_minutes;
    bool want_fetching;
  } kCases[] = {
      {"no series", Mode::kEmpty, 0, false},
      {"forbidden", Mode::kForbidden, 0, false},
      {"down", Mode::kDown, 0, true},
      {"down for 29 loops", Mode::kDown, 29, true},
      {"down for 30 loops", Mode::kDown, 30, false},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    SeededRig rig;
    rig.Start();
    rig.RunLoops(1 + c.after_minutes);
    ASSERT_TRUE(rig.Answer(c.mode));
    EXPECT_EQ(rig.Fetching(), c.want_fetching);
    EXPECT_EQ(rig.SavedSamples("web-app"), c.want_fetching ? 0 : 1 + c.after_minutes);
    if (!c.want_fetching) EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  }
}

TEST(SeederTest, TriesAgainWhetherOrNotTheVpaStillWaits) {
  for (const Mode failure : {Mode::kDown, Mode::kForbidden}) {
    SCOPED_TRACE(static_cast<int>(failure));
    SeededRig rig;
    rig.Start();
    for (int i = 0; i < 2; ++i) {
      rig.RunLoops(1);
      ASSERT_TRUE(rig.Answer(failure));
    }
    rig.RunLoops(1);
    ASSERT_TRUE(rig.Answer(Mode::kUp));
    EXPECT_FALSE(rig.Fetching());
    EXPECT_THAT(rig.Published("web"), IsTargetFor(4 * kGi));
    EXPECT_GE(rig.SavedSamples("web-app"), 2 * 24 * 60);
  }
}

TEST(SeederTest, GivesUpAfterSixHours) {
  SeededRig rig;
  rig.Start();
  rig.RunLoops(6 * 60);
  ASSERT_TRUE(rig.Answer(Mode::kDown));
  EXPECT_EQ(rig.log.Count("giving up"), 0);
  rig.RunLoops(1);
  ASSERT_TRUE(rig.Answer(Mode::kDown));
  EXPECT_EQ(rig.log.Count("giving up"), 1);
}

TEST(SeederTest, GoesOnIfAVpaIsDeletedDuringTheLoad) {
  SeededRig rig;
  rig.AddApp("other");
  rig.Start();
  rig.RunLoops(1);
  rig.server.Delete(kVpaResource, kShop, "other");
  rig.RunLoops(1);
  ASSERT_TRUE(rig.Answer(Mode::kUp));
  EXPECT_THAT(rig.Published("web"), IsTargetFor(4 * kGi));
  EXPECT_THAT(rig.CheckpointNames(), ElementsAre("web-app"));
}

TEST(SeederTest, AsksOncePerHundredPodsAndMetric) {
  CrowdedRig rig;
  // 2,304 steps, which the loader holds at once for 100 containers but not for 250.
  rig.options.prometheus->length = absl::Hours(8 * 24);
  rig.Start();
  rig.RunLoops(1);
  ASSERT_TRUE(rig.Answer(Mode::kUp));
  // CPU and memory, for 100, 100 and 50 pods.
  EXPECT_EQ(rig.prometheus.CountRangeQueries(), 2 * 3);
  EXPECT_EQ(rig.log.Count("Loaded history"), 1);
  EXPECT_EQ(rig.log.Count("for 5 of 250 VPAs in namespace shop, from 250 of its 250 pods"), 1);
  rig.RunLoops(2);
  EXPECT_THAT(rig.FetchingApps(), IsEmpty());
  for (int i = 0; i < CrowdedRig::kApps; ++i) {
    EXPECT_THAT(rig.Published(CrowdedRig::App(i)),
                IsTargetFor(CrowdedRig::HasSamples(i) ? 4 * kGi : kGi))
        << i;
  }
}

TEST(SeederTest, KeepsFinishedBatchesAndTriesTheOthersAgain) {
  CrowdedRig rig;
  rig.prometheus.LimitRangeQueries(3);  // the first batch, and half of the second
  rig.Start();
  rig.RunLoops(1);
  ASSERT_TRUE(rig.Answer(Mode::kUp));
  EXPECT_EQ(rig.log.Count("Cannot load history"), 1);
  rig.RunLoops(2);
  const std::vector<std::string> waiting = rig.FetchingApps();
  ASSERT_EQ(waiting.size(), 150);
  for (const std::string& app : waiting) EXPECT_EQ(rig.SavedSamples(app + "-app"), 0) << app;

  rig.server.Delete(kVpaResource, kShop, waiting.back());
  rig.RunLoops(1);
  rig.prometheus.LimitRangeQueries(INT_MAX);
  ASSERT_TRUE(rig.Answer(Mode::kUp));
  EXPECT_EQ(rig.log.Count("of 149 VPAs in namespace shop, from 149 of its 250 pods"), 1);
  rig.RunLoops(2);
  EXPECT_THAT(rig.FetchingApps(), IsEmpty());
}

TEST(SeederTest, ReleasesEveryVpaOfALargeNamespaceThatHasNoHistory) {
  CrowdedRig rig;
  rig.Start();
  rig.RunLoops(1);
  ASSERT_TRUE(rig.Answer(Mode::kEmpty));
  rig.RunLoops(2);
  EXPECT_THAT(rig.FetchingApps(), IsEmpty());
  EXPECT_EQ(rig.log.Count("No history"), 1);
}

}  // namespace
}  // namespace vpa::recommender
