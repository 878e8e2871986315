// The classic estimate, and the floors, rounding and caps that follow any estimate.
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/engine/advice_for.h"
#include "tests/model/fixture.h"

namespace vpa::engine {
namespace {

using model::Fixture;
using model::kCpu;
using model::kMemory;

kube::Quantity Q(std::string_view text) { return kube::Quantity::Parse(text).value(); }

// "lower target upper"
std::string Text(const std::optional<ResourceAdvice>& r) {
  if (!r) return "none";
  return absl::StrCat(r->lower.ToString(), " ", r->target.ToString(), " ", r->upper.ToString());
}

TEST(ClassicTest, ShapesAnHourOfSteadyUsage) {
  const struct {
    std::string_view name;
    Options options;
    Settings settings;
    model::Resource resource;
    std::string_view want;
    Step decided_by = Step::kEstimate;
  } kCases[] = {
      {"cpu", {}, {}, kCpu, "559m 587m 14913m"},
      {"memory", {}, {}, kMemory, "1180340057 1238659775 31470355978"},
      {"no margin", {.policy = {.classic = {.margin = 0}}}, {}, kCpu, "486m 511m 12982m"},
      {"floor", {.pod_min_millicores = 2000}, {}, kCpu, "2 2 14913m", Step::kFloor},
      {"rounding", {.round_to = {100, 1}}, {}, kCpu, "600m 600m 15", Step::kRounding},
      {"binary units",
       {.round_to = {1, model::kMi}},
       {},
       kMemory,
       "1126Mi 1182Mi 30013Mi",
       Step::kRounding},
      // 1.10Gi, 1.15Gi and 29.31Gi
      {"humanized",
       {.humanize_memory = true},
       {},
       kMemory,
       "1181116006400m 1234803097600m 31471372861440m",
       Step::kRounding},
      {"whole cores",
       {.allow_whole_cores = true},
       {.whole_cores = {"app"}},
       kCpu,
       "1 1 15",
       Step::kWholeCores},
      {"whole cores need the flag", {}, {.whole_cores = {"app"}}, kCpu, "559m 587m 14913m"},
      {"minimum",
       {},
       {.containers = {{.container = "*", .min_allowed = {Q("1")}}}},
       kCpu,
       "1 1 14913m",
       Step::kMinAllowed},
      {"the maximum wins, in its own units",
       {},
       {.containers = {{.container = "app",
                        .min_allowed = {std::nullopt, Q("2Gi")},
                        .max_allowed = {std::nullopt, Q("1G")}}}},
       kMemory,
       "1G 1G 1G",
       Step::kMaxAllowed},
      {"global maximum",
       {.max_allowed = {Q("570m")}},
       {},
       kCpu,
       "559m 570m 570m",
       Step::kMaxAllowed},
      {"zero masks the global maximum",
       {.max_allowed = {Q("570m")}},
       {.containers = {{.container = "app", .max_allowed = {Q("0")}}}},
       kCpu,
       "559m 587m 14913m"},
      {"a name hides the wildcard",
       {},
       {.containers = {{.container = "*", .max_allowed = {Q("1m")}}, {.container = "app"}}},
       kCpu,
       "559m 587m 14913m"},
      {"not controlled",
       {},
       {.containers = {{.container = "app", .controlled = {false, true}}}},
       kCpu,
       "none"},
  };
  Fixture f;
  f.Steady(0, 1);
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    const auto got = AdviceFor(f.workload, c.settings, c.options).containers;
    ASSERT_EQ(got.size(), 1);
    const auto& resource = got[0].resources[c.resource];
    EXPECT_EQ(Text(resource), c.want);
    if (!resource) continue;
    EXPECT_EQ(resource->decided_by, c.decided_by);
    EXPECT_EQ(resource->uncapped_target != resource->target, c.decided_by >= Step::kMinAllowed);
  }
}

TEST(ClassicTest, OneSampleOpensTheBoundsFully) {
  Fixture f;
  f.Sample(model::kStart, model::kGi);
  const auto got = AdviceFor(f.workload, {}, {}).containers;
  EXPECT_EQ(Text(got[0].resources[kCpu]), "25m 587m 100G");
  EXPECT_EQ(Text(got[0].resources[kMemory]), "250Mi 1238659775 97656250000Ki");
}

TEST(ClassicTest, ContainersThatAreOnShareTheFloor) {
  Fixture f;
  f.pod("a", {"proxy", "off", "app"});
  const auto got =
      AdviceFor(f.workload, {.containers = {{.container = "off", .off = true}}}, {}).containers;
  ASSERT_EQ(got.size(), 2);
  EXPECT_EQ(got[0].name, "app");
  EXPECT_EQ(Text(got[1].resources[kCpu]), "12m 12m 12m");
  EXPECT_EQ(Text(got[1].resources[kMemory]), "125Mi 125Mi 125Mi");

  f.pod().Join(f.workload, std::vector<std::string>{"app"});
  for (int loop = 0; loop < model::kRetireAfterLoops; ++loop) f.workload.EndLoop(model::kStart);
  EXPECT_EQ(Text(AdviceFor(f.workload).containers[0].resources[kCpu]), "25m 25m 25m");
}

TEST(ClassicTest, ConfidenceIsTheLesserOfTimeAndSamples) {
  Fixture f;
  for (int hour = 0; hour < 36; ++hour) f.Sample(model::Hour(hour), model::kGi);
  EXPECT_DOUBLE_EQ(AdviceFor(f.workload).containers[0].resources[kCpu]->estimate.confidence,
                   36.0 / 1440);
}

}  // namespace
}  // namespace vpa::engine
