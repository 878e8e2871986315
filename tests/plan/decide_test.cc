#include "plan/decide.h"

#include <memory>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "usage/trace.h"

namespace vpa::plan {
namespace {

// Four pods of one core used 800m each until three days ago. The template has asked for 500m
// since, which the HPA would answer with more pods, but that is not the plan's doing.
TEST(DecideTest, AWorkloadThatWaitsSavesNothing) {
  constexpr model::Amount kGi = 1 << 30;
  const absl::Time start = absl::FromUnixSeconds(20'000 * 86'400);
  usage::TraceBuilder builder;
  for (absl::Time time = start; time < start + absl::Hours(48); time += absl::Minutes(5)) {
    for (const char* pod : {"a", "b", "c", "d"}) {
      const usage::Row row = {.time_ms = absl::ToUnixMillis(time),
                              .ns = "shop",
                              .workload = "api",
                              .pod = pod,
                              .container = "app",
                              .observed = {{800'000'000, kGi / 2}},
                              .request = model::ToReading({1000, kGi})};
      ASSERT_TRUE(builder.Add(row).ok());
    }
  }
  const usage::Trace trace = std::move(builder).Finish();
  const Subject subject = {
      .containers = {{{.name = "app"}, {.request = {500, kGi}}}},
      .replicas = 4,
      .pods = 4,
      .hpa = std::make_shared<hpa::Hpa>(hpa::Hpa{.max = 20, .metrics = {hpa::Metric()}})};
  const engine::Options options;
  engine::Workload sized(options);
  sized.Configure(SettingsFor(subject));
  sized.SetScaling({subject.hpa});
  const History history = Replay(trace.workloads.at(0), 0, sized);

  const Workload workload = Decide(subject, {}, history, {}, start + absl::Hours(120), sized);
  EXPECT_EQ(workload.status, Status::kWait);
  EXPECT_EQ(workload.replicas_after, workload.replicas);
  EXPECT_THAT(workload.Saving(), testing::ElementsAre(testing::DoubleEq(0), testing::DoubleEq(0)));
}

}  // namespace
}  // namespace vpa::plan
