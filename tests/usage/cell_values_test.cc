#include "usage/cell_values.h"

#include <string_view>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::usage {
namespace {

using model::kCpu;
using model::kMemory;
using ::testing::HasSubstr;

TEST(ParseTimeMsTest, ReadsEverySpellingOfOneTime) {
  for (const std::string_view text :
       {"1717156800", "1717156800.000", "1717156800000", "1717156800000000", "1717156800000000000",
        "1.7171568e+09", "1,717,156,800", "1717156800,0", "2024-05-31T12:00:00Z",
        "2024-05-31t12:00:00z", "2024-05-31T14:00:00+02:00", "2024-05-31T14:00:00+0200",
        "2024-05-31 12:00:00", "2024-05-31 12:00", "2024-05-31 12:00:00+00", "2024/05/31 12:00:00",
        "2024-05-31 12:00:00 +0000 UTC", "31.05.2024 12:00", "31 May 2024 12:00:00"}) {
    EXPECT_EQ(ParseTimeMs(text).value_or(-1), 1'717'156'800'000) << text;
  }
  EXPECT_EQ(ParseTimeMs("60.25").value_or(-1), 60'250);
}

TEST(ParseTimeMsTest, SaysWhatIsWrong) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"01/02/2024 12:00", "the day or the month first"},
      {"1.71716E+09", "rounded by a spreadsheet"},
      {"-5", "between 1970 and 2150"},
      {"1e300", "between 1970 and 2150"},
      {"2024-02-30", "is not a time"},
      {"nan", "is not a time"},
      {"", "is not a time"},
      {"\x1b[2J", "\"\\x1b[2J\""},
  };
  for (const auto& [text, message] : kCases) {
    EXPECT_THAT(ParseTimeMs(text).status().message(), HasSubstr(message)) << text;
  }
}

TEST(ParseReadingTest, ReadsNumbersAndQuantities) {
  const struct {
    model::Resource resource;
    std::string_view text;
    int64_t want;
  } kCases[] = {
      {kCpu, "0.25", 250'000'000},       {kCpu, "250m", 250'000'000},
      {kCpu, "0,250", 250'000'000},      {kCpu, "1,250", 1'250'000'000},
      {kCpu, "8.6e-05", 86'000},         {kCpu, "1234n", 1234},
      {kMemory, "1Gi", 1 << 30},         {kMemory, "1,5 GiB", 3 << 29},
      {kMemory, "1.2E+08", 120'000'000}, {kMemory, "1,234", 1234},
      {kMemory, "1.234.567", 1'234'567}, {kMemory, "1 234 567,00", 1'234'567},
      {kMemory, "1,234.5", 1235},        {kMemory, "1234803097600m", 1'234'803'098},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(ParseReading(c.resource, c.text).value_or(-1), c.want) << c.text;
  }
}

TEST(ParseReadingTest, SaysWhatIsWrong) {
  const struct {
    model::Resource resource;
    std::string_view text;
    std::string_view message;
  } kCases[] = {
      {kCpu, "-1", "negative"},
      {kCpu, "NaN", "not an amount of CPU"},
      {kCpu, "inf", "not an amount of CPU"},
      {kCpu, "1 2", "not an amount of CPU"},
      {kCpu, "1Gi", "check the unit"},
      {kMemory, "512m", "write Mi"},
      {kMemory, "1,024Mi", "decimal mark"},
      {kMemory, "1,23,4", "not an amount of memory"},
  };
  for (const auto& c : kCases) {
    EXPECT_THAT(ParseReading(c.resource, c.text).status().message(), HasSubstr(c.message))
        << c.text;
  }
}

}  // namespace
}  // namespace vpa::usage
