#include "kube/quantity.h"

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

namespace vpa::kube {
namespace {

TEST(QuantityTest, ParsesRoundsAndPrints) {
  const struct {
    std::string_view text, canonical;
    int64_t milli, units;
  } kCases[] = {
      {"0Gi", "0", 0, 0},
      {"1.", "1", 1000, 1},
      {"+.5", "500m", 500, 1},
      {"-1.5", "-1500m", -1500, -2},
      {"1234567n", "1234567n", 2, 1},
      {"0.1n", "1n", 1, 1},
      {"1e-100", "1e-9", 1, 1},
      {"1E3", "1e3", 1'000'000, 1000},
      {"12e2", "1200", 1'200'000, 1200},
      {"262144000", "262144k", 262'144'000'000, 262'144'000},
      {"1.5Gi", "1536Mi", 1'610'612'736'000, 1'610'612'736},
      {"0.5Ki", "512", 512'000, 512},
      {"1.001Ki", "1025024m", 1'025'024, 1026},
      {"1E", "1E", INT64_MAX, 1'000'000'000'000'000'000},
      {"9Ei", "9223372036854775807", INT64_MAX, INT64_MAX},
      {"1e2000000000", "1e27", INT64_MAX, INT64_MAX},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.text);
    const Quantity quantity = Quantity::Parse(c.text).value();
    EXPECT_EQ(quantity.ToString(), c.canonical);
    EXPECT_EQ(quantity.Milli(), c.milli);
    EXPECT_EQ(quantity.Units(), c.units);
  }
}

TEST(QuantityTest, RefusesWhatIsNotOne) {
  for (const char* text : {"", ".", "m", "1K", "1ki", "1 Gi", " 1", "1e", "1e1.5", "1e 3", "1,5",
                           "--1", "1MiB", "0x10", "NaN"}) {
    EXPECT_FALSE(Quantity::Parse(text).ok()) << text;
  }
  EXPECT_FALSE(Quantity::Parse(std::string(1000, '1')).ok());
}

TEST(QuantityTest, ComparesByValue) {
  EXPECT_EQ(*Quantity::Parse("1Ki"), *Quantity::Parse("1024000m"));
  EXPECT_LT(*Quantity::Parse("1G"), *Quantity::Parse("1Gi"));
}

TEST(QuantityTest, AnyValueSurvivesPrinting) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    int64_t number = static_cast<int64_t>(random() % 2'000'000) - 1'000'000;
    for (uint64_t steps = random() % 5; steps > 0; --steps) number *= i % 2 == 0 ? 1000 : 1024;
    const auto format = static_cast<Quantity::Format>(random() % 3);
    EXPECT_EQ(Quantity::Parse(Quantity::FromMilli(number, format).ToString())->Milli(), number);
    EXPECT_EQ(Quantity::Parse(Quantity::FromUnits(number, format).ToString())->Units(), number);
  }
}

}  // namespace
}  // namespace vpa::kube
