#include "usage/counter_steps.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kube/value.h"

namespace vpa::usage {
namespace {

TEST(CounterStepsTest, CountsEachIncreaseOnce) {
  const struct {
    std::string_view name;
    std::string_view samples;
    std::string_view want;
  } kCases[] = {
      {"one sample", R"([[10,"5"]])", ""},
      {"uneven", R"([[35,"0"],[47.5,"1.25"],[119,"8.4"],[121,"8.6"]])", "60:0.1 120:0.1 180:0.1 "},
      {"a step includes its end", R"([[0,"0"],[60,"6"],[120,"66"]])", "60:0.1 120:1 "},
      {"weighted by time", R"([[0,"0"],[10,"10"],[50,"10"]])", "60:0.2 "},
      {"a missed step", R"([[50,"0"],[150,"20"]])", "180:0.2 "},
      {"a restart", R"([[0,"100"],[30,"115"],[60,"15"]])", "60:0.5 "},
      {"not a number", R"([[0,"0"],[30,"NaN"],[60,"30"]])", "60:0.5 "},
      {"an outage", R"([[0,"0"],[1810,"900"],[1820,"901"]])", "1860:0.1 "},
      {"out of order", R"([[0,"0"],[30,"3"],[30,"9"],[20,"1"]])", "60:0.1 "},
  };
  kube::Document document;
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    std::string got;
    ForEachStepRate(
        Series({}, *document.Parse(kube::Encoding::kJson, c.samples)), 120'000, 60'000,
        [&](int64_t ms, double rate) { absl::StrAppend(&got, ms / 1000, ":", rate, " "); });
    EXPECT_EQ(got, c.want);
  }
}

}  // namespace
}  // namespace vpa::usage
