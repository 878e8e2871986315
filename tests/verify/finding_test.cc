#include "verify/finding.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::verify {
namespace {

using model::kCpu;
using model::kMemory;
using testing::Contains;
using testing::HasSubstr;
using enum Verdict;

constexpr int64_t kGi = 1 << 30;
constexpr int kDay = 96;  // steps
constexpr absl::Duration kStep = absl::Minutes(15);
constexpr plan::Resources kLarge = {{{1000, 2 * kGi}, {2000, 2 * kGi}}};
constexpr plan::Resources kSmall = {{{500, kGi}, {1000, kGi}}};

// The change takes effect at step 0, a midnight.
absl::Time At(int step) { return absl::FromUnixSeconds(20'000 * 86'400) + step * kStep; }

struct Moment {
  int pods = 2;
  double cores = 0.4;  // of all pods
  double throttled = 0;
  int kills = 0;  // of the first pod
  int restarts = 0;
  bool stuck = false;
};
using Play = std::function<Moment(int step)>;

class World {
 public:
  explicit World(const plan::Resources& before = kLarge, const plan::Resources& after = kSmall)
      : promise{.kind = "Deployment",
                .name = "api",
                .time = At(-4),
                .change = {"shop",
                           "apps/v1",
                           "Deployment",
                           "api",
                           {{.name = "app", .before = before, .after = after}}},
                .containers = {{"app", {before, after}}},
                .replicas = 2,
                .replicas_after = 2,
                .requested = {2, 4.0 * kGi}},
        subject{.object = {"shop", "apps/v1", "Deployment", "api"},
                .containers = {{{.name = "app", .before = after}, {after[0], after[1]}}},
                .replicas = 2} {}

  World& WithHpa(int32_t max) {
    subject.hpa = std::make_shared<hpa::Hpa>(hpa::Hpa{.max = max});
    return *this;
  }

  // Steps from `from` until `to` of the pods called `prefix`, with the new size or the old.
  World& Add(std::string_view prefix, bool is_new, int from, int to, const Play& play) {
    const plan::Resources& size = is_new ? promise.Find("app")->after : promise.Find("app")->before;
    for (int step = from; step < to; ++step) {
      const Moment moment = play(step);
      const int64_t ms = absl::ToUnixMillis(At(step));
      for (int i = 0; i < moment.pods; ++i) {
        const std::string pod = absl::StrCat(prefix, i);
        model::Observation observed = {
            {static_cast<int64_t>(moment.cores * 1e9 / moment.pods), kGi / 2}};
        observed.SetThrottled(moment.throttled);
        if (i == 0) observed.oom_kills = moment.kills;
        if (i == 0 && events.restarts) (*events.restarts)[pod][ms] = moment.restarts;
        EXPECT_TRUE(builder_
                        .Add({ms, "shop", "api", pod, "app", observed, model::ToReading(size[0]),
                              "Deployment", false, model::ToReading(size[1])})
                        .ok());
      }
      if (moment.stuck) (*events.stuck)["api-5d8f7c9b4d-x7k2p"][ms] = 1;
    }
    return *this;
  }

  World& Run(const Play& play, int from = -2 * kDay, int to = kDay) {
    return Add("old", false, from, 0, play).Add("new", true, 0, to, play);
  }

  Finding Verify() {
    const usage::Trace trace = std::move(builder_).Finish();
    const History history = trace.workloads.empty()
                                ? History()
                                : SplitHistory(promise, trace.workloads[0], events, kStep,
                                               subject.hpa ? subject.hpa->max : 0);
    return Judge({promise, subject, history, pending}, absl::Hours(24));
  }

  Promise promise;
  plan::Subject subject;
  PodEvents events = {PodEvents::Counts(), PodEvents::Counts()};
  std::optional<PendingPods> pending = PendingPods();

 private:
  usage::TraceBuilder builder_;
};

Moment Calm(int) { return {}; }

const Check& CheckOf(const Finding& finding, std::string_view name) {
  return *std::ranges::find(finding.checks, name, &Check::name);
}

TEST(JudgeTest, ACalmDayIsOkAndSavesHalfOfTwoPods) {
  const Finding finding = World().Run(Calm).Verify();
  EXPECT_EQ(finding.verdict, kOk);
  EXPECT_EQ(finding.since, At(0));
  EXPECT_EQ(finding.observed, absl::Hours(24));
  EXPECT_EQ(finding.saving, (model::PerResource<double>{1, 2.0 * kGi}));
  EXPECT_FALSE(finding.undo);
}

TEST(JudgeTest, WeighsWhatHappenedAgainstTheTimeBefore) {
  // Two days before and one after, so at one rate a third of the events fall after.
  const struct {
    std::string_view name;
    Play play;
    Verdict want;
  } kCases[] = {
      {"a first kill", [](int s) { return Moment{.kills = s == 9}; }, kRegressed},
      {"a kill a day, as before", [](int s) { return Moment{.kills = s % kDay == 0}; }, kAttention},
      {"kills ended", [](int s) { return Moment{.kills = s == -9}; }, kOk},
      {"12 kills after 1", [](int s) { return Moment{.kills = s == -9 || (s >= 0 && s < 12)}; },
       kRegressed},
      {"4 restarts: 1 in 81", [](int s) { return Moment{.restarts = s == 9 ? 4 : 0}; }, kOk},
      {"5 restarts: 1 in 243", [](int s) { return Moment{.restarts = s == 9 ? 5 : 0}; },
       kRegressed},
      // (8 * 2 + 1) / 3^8 = 0.26%, and (6 * 2 + 1) / 3^6 = 1.8%.
      {"7 restarts after 1", [](int s) { return Moment{.restarts = s == 9 ? 7 : s == -9}; },
       kRegressed},
      {"5 restarts after 1", [](int s) { return Moment{.restarts = s == 9 ? 5 : s == -9}; }, kOk},
      {"restarts as ever", [](int) { return Moment{.restarts = 1}; }, kOk},
      {"throttled 4 points more", [](int s) { return Moment{.throttled = s < 0 ? 0 : 0.04}; }, kOk},
      {"throttled 6 points more", [](int s) { return Moment{.throttled = s < 0 ? 0 : 0.06}; },
       kRegressed},
      {"from 30% to 40%", [](int s) { return Moment{.throttled = s < 0 ? 0.3 : 0.4}; }, kOk},
      {"throttling not recorded", [](int) { return Moment{.throttled = -1}; }, kUnverified},
      {"scaled up by hand", [](int s) { return Moment{.pods = s < 0 ? 2 : 6}; }, kOk},
      {"smaller pods Pending", [](int s) { return Moment{.stuck = s > 48}; }, kAttention},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(World().Run(c.play).Verify().verdict, c.want) << c.name;
  }
}

TEST(JudgeTest, DoesNotUndoARaiseForWhatItFailedToCure) {
  const Finding finding =
      World(kSmall, kLarge)
          .Run([](int s) {
            return Moment{.throttled = s < 0 ? 0 : 0.5, .kills = s > 0, .restarts = s > 0};
          })
          .Verify();
  EXPECT_EQ(finding.verdict, kAttention);
  EXPECT_FALSE(finding.undo);
}

TEST(JudgeTest, ComparesReplicasAtTheSameTimeOfDay) {
  // 8 pods for the first six hours of each day, and 2 for the rest.
  const auto daily = [](int s) { return Moment{.pods = (s + 8 * kDay) % kDay < 24 ? 8 : 2}; };
  const Finding finding = World().WithHpa(20).Run(daily, -2 * kDay, 24).Verify();
  EXPECT_EQ(finding.verdict, kEarly);
  EXPECT_EQ(CheckOf(finding, "replicas").before, 8);
  EXPECT_EQ(CheckOf(finding, "replicas").after, 8);
  EXPECT_EQ(finding.saving, (model::PerResource<double>{4, 8.0 * kGi}));
  // With only the quiet hours to go by, it cannot tell.
  EXPECT_EQ(CheckOf(World().WithHpa(20).Run(daily, -48, 24).Verify(), "replicas").verdict,
            kUnverified);
}

TEST(JudgeTest, PrefersTheSameDayOfTheWeek) {
  const auto weekly = [](int s) {
    return Moment{.pods = (s + 7 * kDay) % (7 * kDay) < kDay ? 8 : 2};
  };
  EXPECT_EQ(World().WithHpa(20).Run(weekly, -7 * kDay).Verify().verdict, kOk);
}

TEST(JudgeTest, HoldsAnHpaToThePromise) {
  const struct {
    std::string_view name;
    int32_t max;
    double promised;
    Moment after;
    Verdict want;
  } kCases[] = {
      {"as promised", 20, 4, {.pods = 5}, kOk},
      {"over 1.25 times the promise", 20, 4, {.pods = 6}, kRegressed},
      {"twice the load", 20, 2, {.pods = 4, .cores = 0.8}, kOk},
      {"at the maximum", 4, 4, {.pods = 4}, kRegressed},
      {"at the maximum under twice the load", 4, 2, {.pods = 4, .cores = 0.8}, kAttention},
  };
  for (const auto& c : kCases) {
    World world;
    world.promise.replicas_after = c.promised;
    world.WithHpa(c.max).Run([&](int s) { return s < 0 ? Moment() : c.after; });
    EXPECT_EQ(world.Verify().verdict, c.want) << c.name;
  }
}

TEST(JudgeTest, TellsNewPodsFromOldInAStuckRollout) {
  const auto killed = [](int s) { return Moment{.kills = s == 9}; };
  const auto verdict = [](const Play& old_pods, const Play& new_pods) {
    return World()
        .Add("old", false, -kDay, kDay, old_pods)
        .Add("new", true, 0, kDay, new_pods)
        .Verify()
        .verdict;
  };
  EXPECT_EQ(verdict(Calm, killed), kRegressed);
  EXPECT_EQ(verdict(killed, Calm), kEarly);
}

TEST(JudgeTest, TellsOfPodsThatCrashBeforeAnySample) {
  World world;
  world.events.restarts = {{"api-6c9d8b7f5c-m4n8q", {{absl::ToUnixMillis(At(0)), 3}}},
                           {"api-v2-6c9d8b7f5c-m4n8q", {{absl::ToUnixMillis(At(0)), 5}}}};
  const Finding finding = world.Add("old", false, -kDay, kDay, Calm).Verify();
  EXPECT_EQ(finding.verdict, kAttention);
  EXPECT_THAT(finding.notes, Contains(HasSubstr("3 restarts since the plan")));
}

TEST(JudgeTest, FindsTheStartThoughPodsKeepTheirNamesAndHadTheSizeOnce) {
  const Finding finding =
      World()
          .Add("db-", true, -3 * kDay, -2 * kDay, [](int) { return Moment{.kills = 1}; })
          .Add("db-", false, -2 * kDay, 0, Calm)
          .Add("db-", true, 0, kDay, Calm)
          .Verify();
  EXPECT_EQ(finding.since, At(0));
  EXPECT_EQ(finding.verdict, kOk);
}

TEST(JudgeTest, AJobSavesOnlyWhileItRuns) {
  World world;
  world.promise.kind = "CronJob";
  // Every other step. Of the 96 after the first, 48 have a pod that saves half a core.
  world.Run([](int s) { return Moment{.pods = s % 2 == 0}; }, -2 * kDay, kDay + 1);
  const Finding finding = world.Verify();
  EXPECT_EQ(finding.verdict, kOk);
  EXPECT_EQ(finding.saving, (model::PerResource<double>{0.25, 0.5 * kGi}));
}

TEST(JudgeTest, IsNeverOkAboutWhatItDidNotSee) {
  EXPECT_EQ(World().Run(Calm, -kDay, kDay - 1).Verify().verdict, kEarly);
  EXPECT_EQ(World().Run(Calm, -kDay, 0).Verify().verdict, kEarly);
  EXPECT_EQ(World().Run(Calm, 0).Verify().verdict, kUnverified);
  World no_restarts;
  no_restarts.events.restarts.reset();
  EXPECT_THAT(no_restarts.Run(Calm).Verify().notes, Contains("not compared: oom_kills, restarts"));
  World no_pods;
  no_pods.pending.reset();
  EXPECT_EQ(no_pods.Run(Calm).Verify().verdict, kUnverified);
  const Finding alone = World().Verify();
  EXPECT_EQ(alone.verdict, kUnverified);
  EXPECT_FALSE(alone.saving_measured);
  EXPECT_EQ(alone.saving, (model::PerResource<double>{1, 2.0 * kGi}));
}

TEST(JudgeTest, GoesByTheStatusesWithoutHistory) {
  const auto verdict = [](model::Amount size, bool had_kills) {
    World world;
    world.promise.had_kills = had_kills;
    world.subject.kills = {{"app", {.time = At(3), .memory_bytes = size, .limit_bytes = size}}};
    return world.Verify().verdict;
  };
  EXPECT_EQ(verdict(kGi, false), kRegressed);
  EXPECT_EQ(verdict(kGi, true), kAttention);
  EXPECT_EQ(verdict(2 * kGi, false), kUnverified);  // an old pod's
}

TEST(JudgeTest, BlamesPendingPodsOnARaise) {
  const auto verdict = [](PendingPods pending, bool always) {
    World world(kSmall, kLarge);
    world.pending = pending;
    return world.Run([&](int) { return Moment{.stuck = always}; }).Verify().verdict;
  };
  EXPECT_EQ(verdict({.stuck = 1}, false), kRegressed);
  EXPECT_EQ(verdict({.stuck = 1}, true), kAttention);
  EXPECT_EQ(verdict({.recent = 1}, false), kEarly);
}

TEST(JudgeTest, UndoesAtTheContainersPresentPlace) {
  World world;
  world.subject.containers[0].spec.index = 3;
  const Finding finding = world.Run([](int s) { return Moment{.kills = s == 9}; }).Verify();
  const plan::ContainerChange undo = finding.undo.value_or(plan::Change()).containers.at(0);
  EXPECT_EQ(undo.index, 3);
  EXPECT_EQ(undo.after, kLarge);
}

TEST(UnappliedTest, ComparesOnlyTheValuesThatWereToChange) {
  plan::Resources after = kLarge;
  after[plan::kRequests][kCpu] = 500;
  World world(kLarge, after);
  const auto find = [&] {
    return Unapplied(world.promise, world.subject).value_or(Finding{.verdict = kOk});
  };
  plan::ContainerChange& spec = world.subject.containers[0].spec;
  spec.before[plan::kLimits][kMemory] = 3 * kGi;
  EXPECT_EQ(find().verdict, kOk);
  spec.before[plan::kRequests][kCpu] = 1000;
  EXPECT_EQ(find().verdict, kNotApplied);
  spec.before[plan::kRequests][kCpu] = 700;
  EXPECT_THAT(find().notes,
              Contains("app has requests.cpu 700m; the plan changes it from 1 to 500m"));
  spec.name = "web";
  EXPECT_THAT(find().notes, Contains(HasSubstr("no container")));
}

}  // namespace
}  // namespace vpa::verify
