// Requests that go through Http1Pool.
#include <filesystem>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/fake_server.h"
#include "tests/net/harness.h"
#include "tests/net/http_client_fixture.h"

namespace vpa::net {
namespace {

using enum absl::StatusCode;

HttpRequest Patch(std::string body = "{}", absl::Duration timeout = absl::Minutes(1)) {
  return {
      .method = "PATCH", .path = "/a", .body = std::move(body), .timeout = timeout, .brief = true};
}

void Hang(const SeenRequest&, Responder& peer) { peer.Hang(); }

class BriefRequestTest : public HttpClientTest {
 protected:
  void Serve(FakeServer::Handler handler, HttpOptions options = {}) {
    client_.reset();
    server_.emplace(std::move(handler), identity_);
    options.base_url = server_->url() + "/prefix";
    options.tls.ca = {.data = identity_.certificate};
    Connect(std::move(options));
  }
  void Wait(absl::Duration time) {
    const Pending timer = loop_.After(time, [] {});
    RunUntil(loop_, [&] { return !timer.active(); });
  }
  std::vector<int> Connections() const {
    std::vector<int> used;
    for (const SeenRequest& request : server_->requests()) used.push_back(request.connection);
    return used;
  }

  const Identity identity_ = Identity::Make("server");
  std::optional<FakeServer> server_;
};

TEST_F(BriefRequestTest, SendsWhatAnyRequestWouldOnAConnectionOfItsOwn) {
  Serve(Always(201, "made", "Content-Type: text/plain\r\n"), {.headers = {{"X-All", "1"}}});
  ASSERT_TRUE(client_->SetAuthorization("Bearer t").ok());
  HttpRequest request = Patch(std::string(8 << 20, '\0'));  // more than a socket holds
  request.headers = {{"X-One", "2"}};
  EXPECT_THAT(Fetch(request), testing::FieldsAre(201, "text/plain", "made", absl::OkStatus()));
  Fetch();
  Fetch(Patch());

  const SeenRequest seen = server_->requests().at(0);
  EXPECT_EQ(seen.method + seen.target, "PATCH/prefix/a");
  EXPECT_TRUE(seen.body == request.body);
  EXPECT_EQ(seen.Header("x-all") + seen.Header("x-one") + seen.Header("authorization"),
            "12Bearer t");
  EXPECT_EQ(seen.Header("host"), absl::StrCat("127.0.0.1:", server_->port()));
  EXPECT_THAT(Connections(),
              testing::ElementsAre(seen.connection, seen.connection + 1, seen.connection));
}

TEST_F(BriefRequestTest, IsCheckedLikeAnyOther) {
  Serve(Always(200, ""));
  HttpRequest request = Patch();
  request.headers = {{"A", "b\r\nC: d"}};
  EXPECT_THAT(*Fetch(request).status, Is(kInvalidArgument));
  Connect({.base_url = server_->url()});
  EXPECT_THAT(*Fetch(Patch()).status, Is(kUnavailable, "check the CA"));
  EXPECT_TRUE(server_->requests().empty());
}

TEST_F(BriefRequestTest, ABrokenConnectionFailsItAndItIsNotRepeated) {
  Serve(InTurn({Always(200, ""), [](auto&, Responder& peer) { peer.Cut(); }, Always(200, "")}));
  EXPECT_EQ(Fetch(Patch()).status, absl::OkStatus());
  EXPECT_THAT(*Fetch(Patch()).status, Is(kUnavailable));
  EXPECT_EQ(server_->requests().size(), 2);
  EXPECT_EQ(Fetch(Patch()).status, absl::OkStatus());
}

TEST_F(BriefRequestTest, DoesNotUseAConnectionThatTheServerHasClosed) {
  const auto closes_unannounced = [](auto&, Responder& peer) {
    peer.Reply(200, "");
    peer.Cut();
  };
  Serve(InTurn({Always(200, "", "Connection: close\r\n"), closes_unannounced, Always(200, "")}));
  EXPECT_EQ(Fetch(Patch()).status, absl::OkStatus());
  EXPECT_EQ(Fetch(Patch()).status, absl::OkStatus());
  Wait(absl::Milliseconds(1100));
  EXPECT_EQ(Fetch(Patch()).status, absl::OkStatus());
  EXPECT_EQ(std::set<int>({Connections()[0], Connections()[1], Connections()[2]}).size(), 3);
}

TEST_F(BriefRequestTest, ATimeoutEndsTheOthersToo) {
  Serve(Hang);
  Result other;
  const Pending pending = Start(Patch(), other);
  RunUntil(loop_, [&] { return server_->requests().size() == 1; });
  EXPECT_THAT(*Fetch(Patch("", absl::Milliseconds(200))).status, Is(kDeadlineExceeded));
  EXPECT_THAT(other.status, testing::Optional(Is(kAborted)));
  EXPECT_EQ(client_->connection_drops(), 1);
}

TEST_F(BriefRequestTest, ACancelledOneIsNotSentAndItsReplyGoesToNoOther) {
  Serve([](const SeenRequest& request, Responder& peer) { peer.Reply(200, request.body); });
  Result cancelled;
  (void)Start(Patch("unsent"), cancelled);
  EXPECT_EQ(Fetch(Patch("first")).body, "first");
  {
    const Pending pending = Start(Patch("sent"), cancelled);
    loop_.RunOnce();
  }
  EXPECT_EQ(Fetch(Patch("last")).body, "last");
  EXPECT_FALSE(cancelled.status);
  for (const SeenRequest& request : server_->requests()) EXPECT_NE(request.body, "unsent");
}

TEST_F(BriefRequestTest, ManyShare64ConnectionsAndEachGetsItsOwnReply) {
  Serve([](const SeenRequest& request, Responder& peer) { peer.Reply(200, request.body); });
  std::vector<Result> results(200);
  std::vector<Pending> pending;
  pending.reserve(results.size());
  for (Result& result : results)
    pending.push_back(Start(Patch(absl::StrCat(pending.size())), result));
  RunUntil(loop_, [&] { return std::ranges::none_of(pending, &Pending::active); });
  for (size_t i = 0; i < results.size(); ++i) EXPECT_EQ(results[i].body, absl::StrCat(i));
  const std::vector<int> used = Connections();
  EXPECT_EQ(std::set(used.begin(), used.end()).size(), 64);
}

TEST_F(BriefRequestTest, ClosesTheConnectionsThatItDrops) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  Serve(Always(200, "", "Connection: close\r\n"));
  Fetch(Patch());
  const auto before = open_files();
  for (int i = 0; i < 20; ++i) Fetch(Patch());
  // The server keeps its own ends until it goes.
  RunUntil(loop_, [&] { return open_files() <= before + 20; });
}

TEST_F(BriefRequestTest, FollowsARotatedClientCertificate) {
  const auto write = [](const std::string& name) {
    const Identity identity = Identity::Make(name);
    return Pem{.file = WriteTestFile("client", identity.certificate + identity.key)};
  };
  const Pem pem = write("first");
  Serve(Always(200, ""), {.tls = {.client_certificate = pem, .client_key = pem},
                          .tls_max_age = absl::ZeroDuration()});
  Fetch(Patch());
  write("second");
  Fetch(Patch());
  EXPECT_EQ(server_->requests().at(0).client_name, "first");
  EXPECT_EQ(server_->requests().at(1).client_name, "second");
}

}  // namespace
}  // namespace vpa::net
