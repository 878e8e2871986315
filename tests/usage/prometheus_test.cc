#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "usage/prometheus_reply.h"
#include "usage/promql.h"

namespace vpa::usage {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(PromqlTest, ValuesStayText) {
  EXPECT_EQ(promql::Is("pod", "a\"} or {b='\\\n"), R"(pod="a\"} or {b='\\\n")");
  const std::string_view values[] = {"a.b", "c|.*"};
  EXPECT_EQ(promql::IsAnyOf("pod", values), R"(pod=~"a\\.b|c\\|\\.\\*")");
}

TEST(PromqlTest, NarrowsOnlyPlainSelectors) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"up", "up{n}"},
      {" up [8d] ", "up{n}"},
      {R"(up{job="a}[\""}[8d])", R"(up{n,job="a}[\""})"},
      {R"({__name__="up"})", R"({n,__name__="up"})"},
      {"max(up)", ""},
      {"up{a='b'} or up", ""},
      {"up[8d:1h]", ""},
      {"up{a='b", ""},
      {"", ""},
  };
  for (const auto& [query, want] : kCases) {
    EXPECT_EQ(promql::Narrow(query, "n").value_or(""), want) << query;
  }
}

// Each series as text, when `body` arrives in pieces of that size.
absl::StatusOr<Reply> Parse(std::string_view body, size_t piece, std::vector<std::string>& seen) {
  ReplyParser parser;
  const auto note = [&](const Series& series) {
    seen.emplace_back(series.Label("pod"));
    series.ForEachPoint(
        [&](int64_t ms, double value) { absl::StrAppend(&seen.back(), " ", ms, "=", value); });
  };
  for (size_t at = 0; at < body.size(); at += piece) {
    if (absl::Status status = parser.Add(body.substr(at, piece), note); !status.ok()) return status;
  }
  return parser.Finish();
}

constexpr std::string_view kMatrix =
    R"({"warnings":["[{"], "data": {"resultType":"matrix","result":[
  {"metric":{"pod":"a}\""},"values":[[1,"0.5"],[2.5,"NaN"],[3.25,"2e3"],[4,"+Inf"]]} ,
  {"values":[],"metric":{"pod":"b"}}]},"status":"success"})";

TEST(ReplyParserTest, ReadsAReplyHoweverItIsCut) {
  for (size_t piece = 1; piece <= kMatrix.size(); ++piece) {
    std::vector<std::string> seen;
    const absl::StatusOr<Reply> reply = Parse(kMatrix, piece, seen);
    ASSERT_TRUE(reply.ok()) << reply.status();
    EXPECT_TRUE(reply->success);
    EXPECT_THAT(reply->warnings, ElementsAre("[{"));
    EXPECT_THAT(seen, ElementsAre("a}\" 1000=0.5 3250=2000", "b"));
  }
}

TEST(ReplyParserTest, ReadsTheOnePointOfAnInstantQuery) {
  std::vector<std::string> seen;
  constexpr std::string_view kVector =
      R"({"status":"success","data":{"result":[{"metric":{"pod":"a"},"value":[2,"0.5"]}]}})";
  EXPECT_TRUE(Parse(kVector, 9, seen).ok());
  EXPECT_THAT(seen, ElementsAre("a 2000=0.5"));
}

TEST(ReplyParserTest, ReadsListsAndErrors) {
  std::vector<std::string> seen;
  EXPECT_TRUE(Parse(R"({"status":"success","data":[{"pod":"a"},{"pod":"b"}]})", 9, seen).ok());
  EXPECT_THAT(seen, ElementsAre("a", "b"));
  EXPECT_THAT(Parse(R"({"status":"success","data":["x","y"]})", 9, seen)->names,
              ElementsAre("x", "y"));
  const Reply failed =
      *Parse(R"({"status":"error","errorType":"timeout","error":"slow"})", 9, seen);
  EXPECT_FALSE(failed.success);
  EXPECT_EQ(failed.error, "slow");
}

TEST(ReplyParserTest, RefusesWhatIsNotAWholeReply) {
  std::vector<std::string> seen;
  for (size_t size = 0; size < kMatrix.size(); ++size) {
    EXPECT_FALSE(Parse(kMatrix.substr(0, size), 7, seen).ok()) << size;
  }
  EXPECT_THAT(Parse("<html>", 9, seen).status().message(), HasSubstr("not an object"));
  EXPECT_THAT(Parse("{}", 9, seen).status().message(), HasSubstr("no status"));
  const std::string endless = R"({"data":[{"a":")" + std::string(9 << 20, 'x');
  EXPECT_THAT(Parse(endless, 1 << 16, seen).status().message(), HasSubstr("over 8 MiB"));
}

}  // namespace
}  // namespace vpa::usage
