#include "explain/explain.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "model/pod.h"

namespace vpa::explain {
namespace {

using model::kCpu;
using model::kMemory;
using ::testing::HasSubstr;

constexpr absl::Time kStart = absl::FromUnixSeconds(1'700'000'000);

// An hour at 500m, whose bucket is 10m * (1.05^n - 1) / 0.05 for n = 25 to 26: 477m to 511m.
class ExplainTest : public ::testing::Test {
 protected:
  ExplainTest() {
    for (int minute = 0; minute <= 60; ++minute) {
      const absl::Time time = kStart + absl::Minutes(minute);
      pod_.AddSample("app", time, model::Observation::Of({500, 100'000'000}), time);
    }
  }

  Container Only() { return Explain(workload_, workload_.Preview(settings_)).containers.at(0); }

  engine::Options options_;
  engine::Workload workload_{options_};
  engine::Pod& pod_ = workload_.Observe("web-0", "app");
  engine::Settings settings_;
};

TEST_F(ExplainTest, GivesTheHistoryAndEachStep) {
  const Container app = Only();
  EXPECT_EQ(app.samples, 61);
  EXPECT_EQ(app.last_sample - app.first_sample, absl::Hours(1));
  const Resource& cpu = *app.resources[kCpu];
  EXPECT_DOUBLE_EQ(cpu.confidence, 1.0 / 24);
  ASSERT_EQ(cpu.histogram.size(), 1);
  EXPECT_EQ(cpu.histogram[0].start, 477);
  EXPECT_EQ(cpu.histogram[0].end, 511);
  EXPECT_EQ(cpu.histogram[0].share, 1);
  EXPECT_EQ(Sentence(kCpu, cpu),
            "the 90th percentile of usage is 511m, plus a 15% margin gives 587m");
  EXPECT_EQ(app.resources[kMemory]->decided_by, engine::Step::kFloor);
}

TEST_F(ExplainTest, TheArticleFitsTheNumber) {
  Resource cpu = *Only().resources[kCpu];
  cpu.margin = 0.08;
  EXPECT_THAT(Sentence(kCpu, cpu), testing::HasSubstr("plus an 8% margin"));
}

TEST_F(ExplainTest, NamesTheCapThatDecided) {
  settings_.containers = {{.container = "*", .max_allowed = {kube::Quantity::FromMilli(500)}}};
  const Resource cpu = *Only().resources[kCpu];
  EXPECT_EQ(cpu.uncapped_target, 587);
  EXPECT_THAT(Sentence(kCpu, cpu), HasSubstr("587m, lowered to 500m by maxAllowed"));
}

TEST_F(ExplainTest, GivesKillsWithTheirTimes) {
  const absl::Time time = kStart + absl::Hours(1);
  pod_.AddKill("app", {.time = time, .id = 1, .memory_bytes = 1'000'000'000}, time);
  EXPECT_THAT(Only().kills, testing::ElementsAre(testing::FieldsAre(time, 1'200'000'000)));
}

}  // namespace
}  // namespace vpa::explain
