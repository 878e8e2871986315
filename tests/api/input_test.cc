#include "api/input.h"

#include "gtest/gtest.h"

namespace vpa::api {
namespace {

TEST(ApplyTest, TheValuesAskedForBeatAnnotations) {
  constexpr auto kTarget = &policy::ClassicOptions::Resource::target_percentile;
  policy::Settings settings = {.classic = {{"", nullptr, model::kCpu, 0.5},
                                           {"", kTarget, model::kMemory, 0.6},
                                           {"app", kTarget, model::kCpu, 0.7}}};
  policy::Options options;
  Apply({.percentile = {0.99, std::nullopt}, .margin = 0.25}, settings, options);
  EXPECT_EQ(options.classic.margin, 0.25);
  EXPECT_EQ(options.classic.resources[model::kCpu].target_percentile, 0.99);
  ASSERT_EQ(settings.classic.size(), 1U);
  EXPECT_EQ(settings.classic[0].value, 0.6);
}

}  // namespace
}  // namespace vpa::api
