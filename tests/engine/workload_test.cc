// The engine as a front end sees it: pods that come and go, sidecars, and what needs saving.
#include "engine/workload.h"

#include <deque>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/model/fixture.h"

namespace vpa::engine {
namespace {

using absl::Minutes;
using model::Hour;
using model::kGi;
using model::kMi;
using model::kStart;
using SaveNeed = Workload::SaveNeed;
using testing::ElementsAre;
using testing::Pair;

class WorkloadTest : public testing::Test {
 protected:
  void Sample(absl::Time time, model::Amount bytes, std::string_view container = "app") {
    workload_.Observe("a", container)
        .AddSample(container, time, model::Observation::Of({500, bytes}), time);
  }
  absl::Duration Past(int minute, std::string_view pod, absl::Duration spacing = {}) {
    const absl::Duration covered =
        workload_.ObservePast(pod, "app", kStart + Minutes(minute), {{1, 1}}, {}, spacing);
    workload_.TickPast();
    return covered;
  }
  // Each container's share of the memory floor.
  std::vector<std::pair<std::string, model::Amount>> Floors() const {
    std::vector<std::pair<std::string, model::Amount>> floors;
    const Advice advice = workload_.Advise();
    floors.reserve(advice.containers.size());
    for (const ContainerAdvice& own : advice.containers)
      floors.emplace_back(own.name, own.resources[model::kMemory]->floor);
    return floors;
  }
  const model::History& app() const { return *workload_.Find("app"); }

  Options options_;
  Workload workload_{options_};
};

TEST_F(WorkloadTest, AStoredSampleCountsAsTheTimeItCoversButAGapDoesNot) {
  for (const int minute : {0, 5, 10, 200, 205})
    EXPECT_EQ(Past(minute, "web-0", Minutes(5)), Minutes(5)) << minute;
  EXPECT_EQ(app().aggregate().sample_count, 25);
}

TEST_F(WorkloadTest, APodLeavesAfterAnHourOfSilenceBesideOthers) {
  Past(0, "old");
  for (int minute = 0; minute <= 61; ++minute) {
    EXPECT_EQ(workload_.pods().size(), minute == 0 ? 1 : 2);
    Past(minute, "new");
  }
  EXPECT_EQ(workload_.pods().size(), 1);
}

TEST_F(WorkloadTest, ALivePodLeavesAfterAnHourOfTicks) {
  Sample(kStart, kGi);
  for (int minute = 0; minute <= 61; ++minute) {
    EXPECT_EQ(workload_.CountSampledPods(), 1);
    workload_.Tick(kStart + Minutes(minute));
  }
  EXPECT_EQ(workload_.CountSampledPods(), 0);
  EXPECT_EQ(app().aggregate().sample_count, 1);
}

TEST_F(WorkloadTest, ThePolicyDecidesWhetherASidecarSharesTheFloor) {
  const Containers containers = {{"app", "proxy"}, /*sidecars=*/1};
  Pod pod("a");
  pod.containers = &containers;
  workload_.AddPod(pod);
  EXPECT_THAT(Floors(), ElementsAre(Pair("app", 250 * kMi)));
  workload_.Configure({.policy = {.kind = policy::Kind::kAdaptive}});
  EXPECT_THAT(Floors(), ElementsAre(Pair("app", 125 * kMi), Pair("proxy", 125 * kMi)));
  workload_.Configure(Settings());
  EXPECT_THAT(Floors(), ElementsAre(Pair("app", 250 * kMi)));
}

TEST_F(WorkloadTest, SizingASidecarAllTheSameLeavesTheOthersAsTheyWere) {
  workload_.Configure({.sidecars = {"proxy"}});
  Sample(kStart, kMi);
  Sample(kStart, kMi, "proxy");
  EXPECT_THAT(Floors(), ElementsAre(Pair("app", 250 * kMi)));
  workload_.Configure({.sidecars = {"proxy"}, .size_sidecars = true});
  EXPECT_THAT(Floors(), ElementsAre(Pair("app", 250 * kMi), Pair("proxy", 0)));
}

TEST_F(WorkloadTest, AdviceIsUpdatedOnlyAfterAChange) {
  Sample(kStart, kGi);
  EXPECT_TRUE(workload_.UpdateAdvice());
  workload_.Tick(kStart);
  EXPECT_FALSE(workload_.UpdateAdvice());
  for (const bool changed : {true, false}) {
    workload_.SetContext({.containers = {{"app"}}, .pod_max = {100, 0}});
    EXPECT_EQ(workload_.UpdateAdvice().has_value(), changed);
  }
  EXPECT_EQ(workload_.Advise().Find("app")->resources[model::kCpu]->target.Milli(), 100);
}

TEST_F(WorkloadTest, RestoresOnlyWhatItsOwnRulesFindPlausible) {
  model::Fixture stored;
  stored.Sample(Hour(24 * 30), kGi);
  EXPECT_THAT(workload_.Restore("app", stored.history().Copy(), kStart).message(),
              testing::HasSubstr("in the future"));
  EXPECT_EQ(workload_.Find("app"), nullptr);
  // A peak is dated at the end of its window, so the workload's own rules decide.
  model::Fixture monthly;
  monthly.options.memory.window = std::chrono::days(30);
  monthly.Sample(kStart, kGi);
  EXPECT_FALSE(workload_.CheckDates("app", monthly.history().Copy(), kStart).ok());
  workload_.Configure({.memory_rules = {{"*", monthly.options.memory}}});
  EXPECT_TRUE(workload_.Restore("app", monthly.history().Copy(), kStart).ok());
  workload_.UpdateAdvice();
  workload_.MakeSavesDue();
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kNone) << "it is stored as it is";
}

TEST_F(WorkloadTest, KillsAndRaisedTargetsAreUrgentUntilSaved) {
  workload_.ScheduleSaves(Minutes(15), Minutes(1), /*slot=*/0);
  workload_.AddContainer("app");
  workload_.Tick(kStart);
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kNone) << "idle";
  Sample(kStart, kGi);
  workload_.MakeSavesDue();
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kPeriodic);
  workload_.UpdateAdvice();
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kUrgent);
  workload_.SaveFailed(app(), workload_.BeginSave(app()));
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kUrgent);
  workload_.BeginSave(app());
  Sample(Hour(1), kGi);
  workload_.UpdateAdvice();
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kNone) << "not its turn";
  workload_.Observe("a", "app").AddKill("app", {.time = Hour(2), .id = 1}, Hour(2));
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kUrgent);
  workload_.BeginSave(app());
  workload_.StoredCopyLost(app());
  EXPECT_EQ(workload_.NeedOf(app()), SaveNeed::kUrgent);
}

TEST_F(WorkloadTest, EachTickTakesAnEvenShareOfTheSaves) {
  std::deque<Workload> workloads;
  for (int slot = 0; slot < 45; ++slot)
    workloads.emplace_back(options_).ScheduleSaves(Minutes(15), Minutes(1), slot);
  std::vector<int> saves(workloads.size());
  for (int tick = 0; tick < 30; ++tick) {
    int due = 0;
    for (size_t i = 0; i < workloads.size(); ++i) {
      workloads[i].Tick(kStart);
      if (workloads[i].tick_made_saves_due()) ++due, ++saves[i];
    }
    EXPECT_EQ(due, 3);
  }
  EXPECT_THAT(saves, testing::Each(2));
  workload_.ScheduleSaves(absl::Seconds(1), Minutes(1), 3);
  EXPECT_EQ(workload_.ticks_until_save(), 1);
}

}  // namespace
}  // namespace vpa::engine
