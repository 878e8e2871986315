// The policy's state through checkpoints, upstream's stints and changes of policy.
#include <fstream>
#include <sstream>
#include <string>

#include "absl/log/check.h"
#include "checkpoint/format.h"
#include "gtest/gtest.h"
#include "kube/value.h"
#include "tests/adaptive/rig.h"

namespace vpa::policy {
namespace {

using absl::Hours;
using absl::Minutes;

void Load(Rig& rig, const checkpoint::Encoded& stored) {
  kube::Document document;
  absl::StatusOr<checkpoint::Decoded> decoded = checkpoint::Decode(
      document.Parse(kube::Encoding::kJson, stored.status).value(), stored.state);
  CHECK_OK(decoded);
  CHECK_OK(decoded->state_problem);
  rig.Restore(std::move(decoded->snapshot));
}

checkpoint::Encoded Store(Rig& rig) { return checkpoint::Encode(rig.history(), rig.now); }

TEST(StateTest, ARestartChangesNothing) {
  Rig before;
  before.Run(4 * kDay + Minutes(487), Office);
  before.Kill(kGi, 1200 * kMi);
  Rig after;
  after.now = before.now;
  Load(after, Store(before));
  for (int hour = 0; hour < 48; ++hour) {
    ASSERT_EQ(after.Targets(), before.Targets()) << hour;
    before.Run(Hours(1), Office);
    after.Run(Hours(1), Office);
  }
}

TEST(StateTest, ACheckpointThatLoadsAfterTheFirstSamplesStillCounts) {
  Rig before;
  before.Run(3 * kDay, Office);
  Rig after;
  after.now = before.now + Hours(2);
  after.Run(Minutes(3), {10, 2 * kGi});
  Load(after, Store(before));
  EXPECT_GE(after.Adaptive(kCpu).target, 500);
  EXPECT_GE(after.Adaptive(kMemory).target, 2 * kGi);
  EXPECT_FALSE(after.IsYoung());
}

TEST(StateTest, StartsWarmFromUpstreamsCheckpoint) {
  Rig upstream(1, {});
  upstream.Run(3 * kDay, Office);
  Rig rig;
  rig.now = upstream.now;
  Load(rig, {.status = Store(upstream).status});
  EXPECT_FALSE(rig.IsYoung());
  // It is night, but the day's 1050m and 1150 MiB stay covered.
  rig.Run(Hours(8), Office, [&] {
    ASSERT_NEAR(rig.Targets()[kCpu], 1175, 125);
    ASSERT_NEAR(rig.Targets()[kMemory], 1350 * kMi, 200 * kMi);
  });
}

TEST(StateTest, ClassicIsUndisturbedAndHasNoLearner) {
  Rig classic(1, {});
  Rig adaptive;
  for (Rig* rig : {&classic, &adaptive}) {
    rig->Run(2 * kDay, Office);
    rig->Kill(kGi, 4 * kGi);
  }
  EXPECT_EQ(classic.history().learner(), nullptr);
  EXPECT_EQ(Store(adaptive).status, Store(classic).status);
  EXPECT_EQ(Store(classic).state.find("adaptive"), std::string::npos);
}

TEST(StateTest, SurvivesAStintOnClassicAndARestartInIt) {
  Rig rig;
  rig.Run(3 * kDay, Office);
  rig.Kill(kGi, 2000 * kMi);  // only the learner knows of the limit
  const Usage targets = rig.Targets();
  rig.Switch(Kind::kClassic);
  EXPECT_EQ(rig.history().learner(), nullptr);
  rig.Run(Minutes(30), Office);

  Rig restarted(1, {});
  restarted.now = rig.now;
  Load(restarted, Store(rig));
  restarted.Switch(Kind::kAdaptive);
  EXPECT_EQ(restarted.Targets(), targets);
  EXPECT_GE(targets[kMemory], 2400 * kMi);
}

TEST(StateTest, CatchesUpWithWhatUpstreamSawMeanwhile) {
  Rig rig;
  rig.Run(3 * kDay, {500, kGi});
  const std::string old_state = Store(rig).state;
  rig.Switch(Kind::kClassic);
  rig.Run(3 * kDay, {2000, 2 * kGi});

  Rig back;
  back.now = rig.now;
  Load(back, {.status = Store(rig).status, .state = old_state});
  EXPECT_NEAR(back.Targets()[kCpu], 2250, 250);
  EXPECT_NEAR(back.Targets()[kMemory], 2400 * kMi, 352 * kMi);
}

TEST(StateTest, AnUnusedStateExpires) {
  Rig rig;
  rig.step = Hours(1);
  rig.Run(kDay, Office);
  rig.Switch(Kind::kClassic);
  for (const bool kept : {true, false}) {
    rig.Run(5 * kDay, Office);
    rig.workload.Tick(rig.now);
    EXPECT_EQ(!rig.history().dormant_learner().empty(), kept);
  }
}

TEST(StateTest, AWorkloadInheritsIt) {
  Rig donor;
  donor.Run(3 * kDay, Office);
  Rig heir(0);
  heir.workload.Inherit(donor.workload, model::Source::kOtherPods);
  EXPECT_EQ(heir.Targets(), donor.Targets());
}

TEST(StateTest, ADamagedOrLaterStateGivesAWarmStart) {
  Rig rig;
  rig.Run(2 * kDay, Office);
  const auto targets_with = [&](const std::string& bytes) {
    model::Snapshot snapshot = rig.history().Save(rig.now, 10);
    snapshot.learner.bytes = bytes;
    Rig other(0);
    other.now = rig.now;
    other.Restore(std::move(snapshot));
    return other.Targets();
  };
  const std::string good = rig.history().learner()->Save();
  const Usage warm = targets_with("");
  EXPECT_NE(targets_with(good), warm);
  EXPECT_EQ(targets_with("\3" + good.substr(1)), warm);
  EXPECT_EQ(targets_with(good.substr(0, good.size() - 1)), warm);
  EXPECT_EQ(targets_with(good + "x"), warm);
  for (const char version : {'\1', '\2'}) {
    EXPECT_EQ(targets_with(version + std::string(good.size() - 1, '\xff')), warm);
  }
}

// Written by the first release after four days of Office and a kill at a limit of 2000 MiB. Every
// later release must read it.
TEST(StateTest, ReadsAVersion1Checkpoint) {
  std::stringstream text;
  text << std::ifstream("tests/adaptive/testdata/checkpoint.json").rdbuf();
  const std::string json = text.str();
  kube::Document document;
  const kube::Value object = document.Parse(kube::Encoding::kJson, json).value();
  const kube::Value state =
      object.Get("metadata").Get("annotations").Get(checkpoint::kStateAnnotation);
  Rig rig(0);
  rig.now += 4 * kDay;
  Load(rig, {object.Get("status").Json(), std::string(state.String())});
  EXPECT_EQ(rig.Adaptive(kMemory).basis, Basis::kOomKill);
  EXPECT_NEAR(rig.Adaptive(kMemory).usage, 2400 * kMi, kMi);
  EXPECT_NEAR(rig.Adaptive(kCpu).confidence, 4, 0.05);
}

}  // namespace
}  // namespace vpa::policy
