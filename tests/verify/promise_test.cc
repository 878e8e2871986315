#include "verify/promise.h"

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::verify {
namespace {

using testing::HasSubstr;

std::string SavedText() {
  const plan::Resources before = {{{500, 1 << 30}, model::kNoReading}};
  const plan::Resources after = {{{250, 1 << 30}, model::kNoReading}};
  const plan::Workload api = {.ns = "shop",
                              .kind = "Deployment",
                              .name = "api",
                              .status = plan::Status::kSafe,
                              .risks = {"2 OOM kills"},
                              .change = {"shop",
                                         "apps/v1",
                                         "Deployment",
                                         "api",
                                         {{.name = "app", .before = before, .after = after}}},
                              .containers = {{.name = "app", .before = before, .after = after}},
                              .replicas = 4,
                              .replicas_after = 5,
                              .requested = {2, 0},
                              .planned = {1.25, 0}};
  return plan::PlanJson(
      {.time = absl::FromUnixSeconds(1'700'000'000),
       .prices = {0.03, 0.004, "€"},
       .workloads = {api, {.ns = "shop", .kind = "Deployment", .name = "kept"}, api}});
}

TEST(ParsePlanTest, ReadsEachChangeOnce) {
  const absl::StatusOr<SavedPlan> saved = ParsePlan("\xEF\xBB\xBF" + SavedText());
  ASSERT_TRUE(saved.ok()) << saved.status();
  EXPECT_EQ(saved->time, absl::FromUnixSeconds(1'700'000'000));
  EXPECT_EQ(saved->prices.currency, "€");
  ASSERT_EQ(saved->promises.size(), 1);
  const Promise& api = saved->promises[0];
  EXPECT_EQ(api.name, "api");
  EXPECT_EQ(api.replicas_after, 5);
  EXPECT_EQ(api.saving[model::kCpu], 0.75);
  EXPECT_TRUE(api.had_kills);
  EXPECT_TRUE(api.Falls(plan::kRequests, model::kCpu));
  EXPECT_FALSE(api.Find("app")->CutsMemory());
}

TEST(ParsePlanTest, SaysWhatIsWrong) {
  const auto with = [](std::string_view from, std::string_view to) {
    return absl::StrReplaceAll(SavedText(), {{from, to}});
  };
  const std::pair<std::string, std::string> kCases[] = {
      {"", "it is empty"},
      {"WORKLOAD  STATUS", "snug plan -o json"},
      {SavedText().substr(0, 200), "malformed JSON"},
      {"[1]", "it is not a plan"},
      {R"({"version": 1, "time": "2024-01-01T00:00:00Z", "workloads": []})", "it needs"},
      {with(R"("version":1)", R"("version":2)"), "it has version 2"},
      {with(R"("version":1)", R"("version":"1")"), R"(found "1")"},
      {with("250m", "a quarter"), "workloads[0]"},
      {with("250m", "500m"), "workloads[0]: it changes nothing"},
  };
  for (const auto& [text, want] : kCases) {
    EXPECT_THAT(ParsePlan(text).status().message(), HasSubstr(want)) << text;
  }
}

}  // namespace
}  // namespace vpa::verify
