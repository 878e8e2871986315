#include "api/input.h"

#include "gtest/gtest.h"

#include "engine/workload.h"

namespace vpa::api {
namespace {

TEST(ApplyTest, TheValuesAskedForBeatAnnotations) {
  constexpr auto kTarget = &policy::ClassicOptions::Resource::target_percentile;
  const engine::Options options = {.pod_min_millicores = 0, .pod_min_memory_mib = 0};
  engine::Settings settings = {.policy = {.classic = {{"", nullptr, model::kCpu, 0.5},
                                                      {"", kTarget, model::kMemory, 0.6},
                                                      {"app", kTarget, model::kCpu, 0.7}}}};
  Apply({.percentile = {0.99, std::nullopt}, .margin = 0.25}, settings);
  engine::Workload workload(options);
  workload.AddContainer("app");
  const auto [cpu, memory] = workload.Preview(settings).containers.at(0).resources;
  EXPECT_EQ(cpu->estimate.margin, 0.25);
  EXPECT_EQ(cpu->estimate.percentile, 0.99);
  EXPECT_EQ(memory->estimate.percentile, 0.6);
}

TEST(CheckTest, RefusesMemoryRulesThatCannotBeMeant) {
  EXPECT_TRUE(
      Check({.containers = {{.name = "a", .oom_bump_ratio = 1, .window_seconds = 1}}}).ok());
  for (const Tuning::Container& bad : {Tuning::Container{.name = "a", .oom_bump_ratio = 0.2},
                                       {.name = "a", .oom_min_bump_bytes = -1},
                                       {.name = "a", .window_seconds = 0},
                                       {.name = "a", .window_seconds = INT64_MAX}}) {
    EXPECT_FALSE(Check({.containers = {bad}}).ok());
  }
}

}  // namespace
}  // namespace vpa::api
