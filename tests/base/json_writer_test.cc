#include "base/json_writer.h"

#include <limits>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace vpa {
namespace {

TEST(JsonWriterTest, SuppliesCommas) {
  JsonWriter json;
  json.BeginObject().Key("a").BeginArray().Int(-1).Bool(true).BeginObject().EndObject().EndArray();
  json.Key("b").Null().Key("t").Time(absl::FromUnixMillis(86'400'900)).EndObject();
  EXPECT_EQ(json.Take(), R"({"a":[-1,true,{}],"b":null,"t":"1970-01-02T00:00:00Z"})");
}

TEST(JsonWriterTest, TextStaysText) {
  const struct {
    std::string_view text, want;
  } kCases[] = {
      {"a\"b\\c", R"("a\"b\\c")"},
      {"line\n", R"("line\u000a")"},
      {"café €", "\"café €\""},
      {"\xff", R"("\ufffd")"},
      {"\xe2\x82", R"("\ufffd\ufffd")"},            // cut short
      {"\xed\xa0\x80", R"("\ufffd\ufffd\ufffd")"},  // a surrogate
  };
  for (const auto& c : kCases) EXPECT_EQ(JsonWriter().String(c.text).Take(), c.want);
}

TEST(JsonWriterTest, EscapesAtEveryPlaceInLongText) {
  for (size_t before = 0; before < 2100; before += before < 70 ? 1 : 101) {
    const std::string head(before, 'a');
    const std::string tail(40, 'b');
    EXPECT_EQ(JsonWriter().String(absl::StrCat(head, "\"", tail)).Take(),
              absl::StrCat("\"", head, "\\\"", tail, "\""));
  }
}

TEST(JsonWriterTest, KeepsTimesWithinRfc3339) {
  EXPECT_EQ(JsonWriter().Time(absl::FromUnixSeconds(1'798'761'599)).Take(),
            R"("2026-12-31T23:59:59Z")");
  EXPECT_EQ(JsonWriter().Time(absl::InfinitePast()).Take(), R"("0001-01-01T00:00:00Z")");
  EXPECT_EQ(JsonWriter().Time(absl::InfiniteFuture()).Take(), R"("9999-12-31T23:59:59Z")");
}

TEST(JsonWriterTest, WritesDoublesThatReadBack) {
  EXPECT_EQ(JsonWriter().Double(0.1).Take(), "0.1");
  EXPECT_EQ(JsonWriter().Double(620).Take(), "620");
  EXPECT_EQ(JsonWriter().Double(0x1p70).Take(), "1.1805916207174113e+21");
  EXPECT_EQ(JsonWriter().Double(std::numeric_limits<double>::infinity()).Take(), "null");
}

}  // namespace
}  // namespace vpa
