#include "policy/settings.h"

#include <string>
#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/adaptive/rig.h"

namespace vpa::policy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(AnnotationsTest, ChoosesPolicyAndRisk) {
  Settings settings;
  ReadAnnotation("snug/policy", " Adaptive\n", settings);
  ReadAnnotation("snug/risk", "low", settings);
  ReadAnnotation("example.com/policy", "other", settings);
  EXPECT_EQ(settings.kind, Kind::kAdaptive);
  EXPECT_EQ(settings.risk, Risk::kLow);
  EXPECT_THAT(settings.problems, IsEmpty());
}

TEST(AnnotationsTest, SetsClassicsMarginPerVpaOrContainer) {
  // 500m is in the bucket that ends at 511m.
  const struct {
    std::string_view value;
    Amount want;
  } kCases[] = {{"0", 511},
                {"1", 1022},
                {"proxy=1", 587},
                {"app = 1, 0", 1022},
                {"0,\r\napp=1\n", 1022},
                {"*=0, proxy=1", 511},
                {"lots", 587}};
  for (const auto& c : kCases) {
    Rig rig(1, {});
    ReadAnnotation("snug/recommendation-margin-fraction", c.value, rig.settings.policy);
    rig.Run(absl::Hours(1), {500, kGi});
    EXPECT_EQ(rig.Classic(kCpu).target, c.want) << c.value;
  }
}

TEST(AnnotationsTest, ATargetPercentileTakesItsBoundsAlong) {
  Rig rig(1, {});
  ReadAnnotation("snug/target-cpu-percentile", "0.999", rig.settings.policy);
  rig.Run(2 * kDay, [](absl::Duration time, int) {
    return Usage{absl::ToInt64Minutes(time) % 100 == 0 ? 500 : 5, kGi};
  });
  EXPECT_EQ(rig.Classic(kCpu).target, 587);
  EXPECT_GE(rig.Classic(kCpu).upper, 587);
  EXPECT_EQ(rig.Classic(kMemory).percentile, 0.9);
}

TEST(AnnotationsTest, ABadValueIsReportedAndChangesNothing) {
  const struct {
    std::string_view key, value, want;
  } kCases[] = {
      {"snug/policy", "smart", R"(snug/policy: "smart" is ignored: expected classic or adaptive)"},
      {"snug/risk", "", "expected low, balanced or high"},
      {"snug/polcy", "adaptive", "no such annotation"},
      {"snug/target-memory-percentile", "95", "from 0 to 1"},
      {"snug/target-memory-percentile", "nan", "from 0 to 1"},
      {"snug/recommendation-lower-bound-cpu-percentile", "0.5, app=", "from 0 to 1"},
      {"snug/recommendation-margin-fraction", "-0.1", "from 0 to 10"},
      {"snug/recommendation-margin-fraction", " ", "from 0 to 10"},
      {"snug/recommendation-margin-fraction", "0,2", "two values"},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.value);
    Settings settings;
    ReadAnnotation(c.key, c.value, settings);
    EXPECT_THAT(settings.problems, ElementsAre(HasSubstr(c.want)));
    EXPECT_FALSE(settings.kind || settings.risk || !settings.classic.empty());
  }
}

TEST(AnnotationsTest, ReportsStayShort) {
  Settings settings;
  for (int i = 0; i < 100; ++i) {
    ReadAnnotation(absl::StrCat("snug/x", i), std::string(10'000, 'x'), settings);
  }
  EXPECT_EQ(settings.problems.size(), 10);
  EXPECT_LT(settings.problems[0].size(), 250);
}

}  // namespace
}  // namespace vpa::policy
