// Which pods feed which VPAs, what becomes of history when that changes, and what waits meanwhile.
#include "recommender/cluster/cluster.h"

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/labels.h"
#include "recommender/inputs/kill_queue.h"
#include "recommender/request_queue.h"
#include "recommender/telemetry/health.h"
#include "tests/kube/api_fixture.h"
#include "tests/model/fixture.h"

namespace vpa::recommender {
namespace {

using model::kGi;
using testing::ElementsAre;
using testing::HasSubstr;

// What is kept, in counts of each kind of record.
struct Retained {
  size_t pods = 0, histories = 0, kills = 0, windows = 0;
};

class ClusterTest : public testing::Test {
 protected:
  Namespace& ns() { return cluster_.FindOrAdd("shop"); }

  TrackedPod& Start(std::string_view name, std::string_view app, std::string_view revision = "1",
                    const std::string& container = "app") {
    const kube::Labels labels({{"app", app}, {"revision", revision}});
    return ns().UpdatePod({.name = name,
                           .pod_template = {labels, {{container}}},
                           .size = {{{model::PodSize::KeyOf(container), {.request = {0, kGi}}}}},
                           .controller = model::StableHash(app)},
                          now_);
  }
  void Delete(std::string_view name) { ns().MarkGone(*ns().FindPod(name)); }

  Vpa& Select(std::string_view name, std::string_view selector) {
    Vpa& vpa = ns().FindVpa(name) != nullptr ? *ns().FindVpa(name) : ns().AddVpa(name);
    ns().SetSelector(vpa, kube::Selector::Parse(selector).value());
    ns().Relink();
    return vpa;
  }

  // In each, every live pod gives a sample.
  void Loops(int count, absl::Duration interval = absl::Minutes(1)) {
    for (int i = 0; i < count; ++i) {
      now_ += interval;
      ns().ForgetGonePods(now_);
      for (const auto& pod : ns().pods()) {
        if (!pod->gone())
          pod->AddSample(pod->group->pod_template.containers.names[0], now_,
                         model::Observation::Of({500, kGi}), now_);
      }
      for (const auto& vpa : ns().vpas()) vpa->workload().Tick(now_);
      cluster_.CollectGarbage(now_);
    }
  }

  static int64_t Samples(const Vpa& vpa) {
    const model::History* history = vpa.workload().Find("app");
    return history == nullptr ? 0 : history->aggregate().sample_count;
  }

  Retained Count() {
    Retained count = {.pods = ns().pods().size(), .histories = ns().CountUnclaimed()};
    for (const auto& vpa : ns().vpas()) {
      for (const auto& history : vpa->workload().histories()) {
        ++count.histories;
        count.kills += history->kills().size();
        count.windows += history->Save(now_, 100'000).windows.size();
      }
    }
    return count;
  }

  Options options_;
  Cluster cluster_{options_};
  absl::Time now_ = model::kStart;
};

TEST_F(ClusterTest, APodFeedsEveryVpaThatSelectsIt) {
  const Vpa& web = Select("web", "app=web");
  const Vpa& all = Select("all", "app");
  Start("w", "web");
  Start("d", "db");
  Loops(5);
  Start("w", "quarantined");
  Loops(2);
  EXPECT_EQ(Samples(web), 5);
  EXPECT_EQ(Samples(all), 14);
}

TEST_F(ClusterTest, AChangedSelectorKeepsHistoryAndGainsThatOfItsNewPods) {
  Start("w", "web");
  Start("d", "db");
  const Vpa& vpa = Select("v", "app=web");
  Loops(5);
  EXPECT_EQ(Samples(Select("v", "app=web,revision=1")), 5);
  EXPECT_EQ(Samples(Select("v", "app=db")), 10);
  Loops(1);
  EXPECT_EQ(Samples(vpa), 11);
}

TEST_F(ClusterTest, ANewVpaInheritsFromLiveAndPastRevisions) {
  Start("old", "web", "1");
  Start("d", "db");
  Loops(5);
  Delete("old");
  Start("new", "web", "2");
  Loops(10);
  EXPECT_EQ(Samples(Select("web", "app=web")), 15);
  EXPECT_EQ(Samples(Select("twin", "app=web")), 15);
}

TEST_F(ClusterTest, ARecreatedVpaCarriesOnWithOnePeak) {
  Start("w", "web");
  Vpa& first = Select("web", "app=web");
  Loops(5);
  ns().RemoveVpa(first, now_);
  Loops(2);
  const Vpa& second = Select("renamed", "app=web");
  Loops(1);
  EXPECT_EQ(Samples(second), 8);
  EXPECT_EQ(model::PeaksOf(second.workload().Find("app")->aggregate()),
            (model::Peaks{{model::kBucketOf1Gi, 1}}));
}

TEST_F(ClusterTest, MemorySaverKeepsNothingForPodsWithoutAVpa) {
  options_.memory_saver = true;
  Start("w", "web");
  Loops(5);
  EXPECT_EQ(ns().CountUnclaimed(), 0);
  EXPECT_EQ(Samples(Select("web", "app=web")), 0);
}

TEST_F(ClusterTest, HistoryThatNobodyClaimsIsBoundedAndExpires) {
  for (size_t i = 0; i < Cluster::kMaxControllerHistories + 50; ++i)
    Start(absl::StrCat(i), absl::StrCat(i));
  Loops(1);
  for (int i = 0; i < 50; ++i) Delete(absl::StrCat(i));
  Loops(1);
  for (const auto& pod : ns().pods()) ns().MarkGone(*pod);
  Loops(4);
  EXPECT_EQ(ns().CountUnclaimed(), Cluster::kMaxControllerHistories);
  Loops(1, absl::Hours(8 * 24 + 1));
  EXPECT_EQ(cluster_.Find("shop"), nullptr);
}

TEST_F(ClusterTest, ContainerNamesThatNeverRepeatExpireWithoutAVpa) {
  for (int run = 0; run < 30; ++run) {
    const std::string name = absl::StrCat("run-", run);
    Start(name, "nightly", name, /*container=*/name);
    Loops(1, absl::Hours(6));
    Delete(name);
    Loops(3, absl::Hours(6));
  }
  EXPECT_THAT(ns().CountUnclaimed(), testing::AllOf(testing::Ge(8), testing::Le(10)));
}

class ChurnTest : public ClusterTest, public testing::WithParamInterface<bool /* has VPAs */> {};

// Hourly rollouts, and a CronJob that runs each minute and is killed once an hour.
TEST_P(ChurnTest, MemoryStaysFlatForAMonthAndNoHistoryIsLost) {
  if (GetParam()) {
    Select("web", "app=web");
    Select("cron", "app=cron");
  }
  constexpr int kMinutes = 30 * 24 * 60;
  for (int minute = 0; minute < kMinutes; ++minute) {
    const std::string run = absl::StrCat("cron-", minute);
    const std::string revision = absl::StrCat("web-", minute / 60);
    TrackedPod& job = Start(run, "cron", run);
    if (minute % 60 == 0) {
      Start(revision, "web", revision);
      job.AddKill("app", {.time = now_, .id = minute, .memory_bytes = kGi}, now_);
    }
    Loops(1);
    Delete(run);
    if (minute % 60 == 59) Delete(revision);
    if (minute % 61 != 0) continue;
    // A deleted pod stays for three loops: at most four runs and two revisions.
    const Retained retained = Count();
    ASSERT_LE(retained.pods, 6);
    ASSERT_LE(retained.windows, 6);
    ASSERT_LE(retained.histories, GetParam() ? 2 : 6 + 2);
    ASSERT_LE(retained.kills, 16);
  }
  for (const char* app : {"web", "cron"}) {
    EXPECT_EQ(Samples(Select(app, absl::StrCat("app=", app))), kMinutes) << app;
  }
}
INSTANTIATE_TEST_SUITE_P(WithAndWithoutVpas, ChurnTest, testing::Bool());

class KillQueueTest : public ClusterTest {
 protected:
  void Report(std::string_view pod) {
    queue_.Push("shop", pod, {{"app", {.time = time_, .id = 1, .memory_bytes = kGi}}});
  }
  // The number of VPAs affected.
  int Drain(bool vpas_only = false) {
    int affected = 0;
    queue_.Drain(now_, vpas_only, [&](Vpa&) { ++affected; });
    queue_.EndLoop();
    return affected;
  }

  absl::Time time_ = now_;
  Telemetry telemetry_;
  KillQueue queue_{cluster_, telemetry_};
};

TEST_F(KillQueueTest, WaitsForThePodItsVpaAndItsCheckpoint) {
  Report("w");
  EXPECT_EQ(Drain(), 0);
  Start("w", "web");
  EXPECT_EQ(Drain(/*vpas_only=*/true), 0);
  Vpa& vpa = Select("web", "app=web");
  vpa.BeginRestore();
  for (int loop = 0; loop < 10; ++loop) EXPECT_EQ(Drain(), 0);
  vpa.EndRestore();
  EXPECT_EQ(Drain(), 1);
  Report("w");
  EXPECT_EQ(Drain(), 0);
  EXPECT_THAT(telemetry_.Render(), HasSubstr(R"(snug_oom_kills_total{outcome="counted"} 1)"));
}

TEST_F(KillQueueTest, GivesUpOnAPodThatNeverComes) {
  Report("ghost");
  for (int loop = 0; loop < 4; ++loop) Drain();
  EXPECT_THAT(telemetry_.Render(), HasSubstr(R"(snug_oom_kills_total{outcome="untracked"} 1)"));
}

TEST_F(KillQueueTest, AKillFromAWrongClockCountsOnceAsOfNow) {
  const Vpa& vpa = Select("web", "app=web");
  Start("w", "web");
  time_ += absl::Hours(24 * 400);
  for (const int want : {1, 0}) {
    Report("w");
    EXPECT_EQ(Drain(), want);
  }
  EXPECT_EQ(model::PeaksOf(vpa.workload().Find("app")->aggregate()),
            (model::Peaks{{model::kBucketOf1GiBumped, 1}}));
}

TEST(HealthTest, FailsWhenLoopsStopOrKeepFailing) {
  const auto minute = [](int n) { return Health::SteadyTime(std::chrono::minutes(n)); };
  Health health({});
  EXPECT_TRUE(health.Check(minute(100)).ok()) << "starting up";
  health.StartMonitoring(minute(100));
  EXPECT_TRUE(health.Check(minute(105)).ok());
  EXPECT_THAT(health.Check(minute(106)).message(), HasSubstr("last activity more than 6m ago"));
  health.NoteLoop(/*succeeded=*/false, minute(115));
  EXPECT_TRUE(health.Check(minute(115)).ok());
  EXPECT_THAT(health.Check(minute(116)).message(), HasSubstr("last success more than 16m ago"));
  health.NoteLoop(/*succeeded=*/true, minute(116));
  EXPECT_TRUE(health.Check(minute(116)).ok());
  health.StopMonitoring();
  EXPECT_TRUE(health.Check(minute(999)).ok());
}

class RequestQueueTest : public kube::ApiFixture {
 protected:
  // Each path ends in its priority.
  std::vector<std::string> Order(const RequestQueue::Options& options, bool flush) {
    Serve(net::Always(200, "{}"));
    RequestQueue queue(*client_, options);
    int left = 5;
    queue.Push(0, [] { return std::nullopt; });
    for (const std::string path : {"/a2", "/b1", "/c0", "/d1", "/e0"}) {
      queue.Push(path.back() - '0', [&left, path] {
        return RequestQueue::Job{{.path = path},
                                 [&left](const absl::StatusOr<kube::Value>&) { --left; }};
      });
    }
    if (flush) queue.Flush([&] { flush = false; });
    net::RunUntil(loop_, [&] { return left == 0 && !flush; });
    return Targets();
  }
};

TEST_F(RequestQueueTest, TheLowestPriorityGoesLastButGetsItsShare) {
  EXPECT_THAT(Order({.workers = 1}, /*flush=*/false),
              ElementsAre("/c0", "/e0", "/b1", "/d1", "/a2"));
  EXPECT_THAT(Order({.workers = 1, .fair_share = 3}, /*flush=*/false),
              ElementsAre("/c0", "/e0", "/a2", "/b1", "/d1"));
}

TEST_F(RequestQueueTest, AFlushLiftsTheRateLimitAndTheShare) {
  EXPECT_THAT(Order({.rate_limit = {1e-6, 1}, .workers = 1, .fair_share = 3}, /*flush=*/true),
              ElementsAre("/c0", "/e0", "/b1", "/d1", "/a2"));
}

}  // namespace
}  // namespace vpa::recommender
