#include "net/reply_parser.h"

#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::net {
namespace {

using enum absl::StatusCode;

// Gives `text` in pieces of that size, and then closes the connection.
absl::Status Feed(ReplyParser& reply, std::string_view text, size_t piece) {
  absl::Status status;
  for (size_t i = 0; i < text.size() && status.ok() && !reply.done(); i += piece)
    status = reply.Add(text.substr(i, piece));
  return status.ok() && !reply.done() ? reply.End() : status;
}

TEST(ReplyParserTest, ReadsEveryFramingInPiecesOfAnySize) {
  const struct {
    std::string_view text;
    bool keeps_alive;
  } kCases[] = {
      {"HTTP/1.1 429 No\r\nRetry-After: 2\r\nContent-Length: 4\r\n\r\nbusy", true},
      {"HTTP/1.1 429 No\r\nretry-after: 2\r\nTransfer-Encoding: "
       "chunked\r\n\r\n1\r\nb\r\n3\r\nusy\r\n0\r\n\r\n",
       true},
      {"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 429 No\r\nRetry-After: 2\r\nContent-Length: 4\r\n\r\nbusy",
       true},
      {"HTTP/1.1 429 No\r\nRetry-After: 2\r\n\r\nbusy", false},
      {"HTTP/1.0 429 No\r\nRetry-After: 2\r\nContent-Length: 4\r\n\r\nbusy", false},
  };
  for (const auto& c : kCases) {
    for (const size_t piece : {1, 7, 1000}) {
      SCOPED_TRACE(testing::Message() << c.text << " by " << piece);
      ReplyParser reply(/*max_body_bytes=*/4);
      ASSERT_EQ(Feed(reply, c.text, piece), absl::OkStatus());
      ASSERT_TRUE(reply.done());
      EXPECT_EQ(reply.status(), 429);
      EXPECT_EQ(reply.Find("Retry-After"), "2");
      EXPECT_EQ(reply.Find("Location"), "");
      EXPECT_EQ(reply.body(), "busy");
      EXPECT_EQ(reply.keeps_alive(), c.keeps_alive);
    }
  }
}

TEST(ReplyParserTest, BytesAfterTheReplySpoilTheConnection) {
  ReplyParser reply(4);
  ASSERT_EQ(reply.Add("HTTP/1.1 204 No Content\r\n\r\nHTTP"), absl::OkStatus());
  EXPECT_TRUE(reply.done());
  EXPECT_FALSE(reply.keeps_alive());
}

TEST(ReplyParserTest, RefusesWhatIsCutMalformedOrTooLarge) {
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const struct {
    std::string text;
    absl::StatusCode want;
  } kCases[] = {
      {"", kUnavailable},
      {"HTTP/1.1 200 OK\r\nContent-", kUnavailable},
      {"SSH-2.0-OpenSSH\r\n\r\n", kUnavailable},
      {"HTTP/1.1 200 OK\r\nA: " + std::string(70'000, 'a'), kUnavailable},
      {"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbu", kDataLoss},
      {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nlarge", kDataLoss},
      {chunked + "1\r\nb\r\n", kDataLoss},
      {chunked + "1;" + std::string(70'000, 'a') + "\r\nb\r\n0\r\n\r\n", kDataLoss},
  };
  for (const auto& c : kCases) {
    ReplyParser reply(/*max_body_bytes=*/4);
    EXPECT_EQ(Feed(reply, c.text, 1000).code(), c.want) << c.text.substr(0, 80);
  }
}

}  // namespace
}  // namespace vpa::net
