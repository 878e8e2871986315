#include "net/http_client.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/fake_server.h"
#include "tests/net/harness.h"
#include "tests/net/http_client_fixture.h"

namespace vpa::net {
namespace {

using enum absl::StatusCode;

void Stream(const SeenRequest&, Responder& peer) {
  peer.Begin();
  peer.Chunk("hello");
  peer.Hang();
}

TEST_F(HttpClientTest, SendsARequestAndReusesItsConnectionCleanly) {
  FakeServer server(Always(201, "made", "Content-Type: text/plain\r\n"));
  Connect({.base_url = server.url() + "/prefix/", .headers = {{"X-All", "1"}}});
  const std::string body(100'000, '\0');
  const Result result =
      Fetch({.method = "PATCH", .path = "/a?b=c", .headers = {{"X-One", "2"}}, .body = body});
  EXPECT_THAT(result, testing::FieldsAre(201, "text/plain", "made", absl::OkStatus()));
  Fetch();

  const auto seen = server.requests();
  EXPECT_EQ(seen[0].method + seen[0].target, "PATCH/prefix/a?b=c");
  EXPECT_EQ(seen[0].body, body);
  EXPECT_EQ(seen[0].Header("x-all") + seen[0].Header("x-one") + seen[0].Header("accept-encoding"),
            "12");
  EXPECT_EQ(seen[1].method + seen[1].body + seen[1].Header("x-one"), "GET");
  EXPECT_EQ(seen[1].connection, seen[0].connection);
}

TEST_F(HttpClientTest, DoesNotFollowRedirects) {
  FakeServer server(Always(302, "", "Location: /other\r\n"));
  Connect({.base_url = server.url()});
  EXPECT_EQ(Fetch().code, 302);
  EXPECT_EQ(server.requests().size(), 1);
}

TEST_F(HttpClientTest, RefusesTextThatCouldBreakOutOfItsLine) {
  FakeServer server(Always(200, ""));
  Connect({.base_url = server.url()});
  for (const HttpRequest& request :
       {HttpRequest{.path = "/", .headers = {{"A", "b\r\nC: d"}}},
        HttpRequest{.path = "/", .headers = {{"A: b\nC", "d"}}},
        HttpRequest{.path = "/ HTTP/1.1\r\n"}, HttpRequest{.path = "0/"},
        HttpRequest{.method = "GET /", .path = "/"}}) {
    EXPECT_THAT(*Fetch(request).status, Is(kInvalidArgument));
  }
  EXPECT_FALSE(client_->SetAuthorization("a\nb").ok());
  EXPECT_TRUE(server.requests().empty());
}

TEST_F(HttpClientTest, ACutReplyIsDataLoss) {
  FakeServer server([](const SeenRequest&, Responder& peer) {
    peer.Write("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf");
    peer.Cut();
  });
  Connect({.base_url = server.url()});
  EXPECT_THAT(*Fetch().status, Is(kDataLoss));
}

TEST_F(HttpClientTest, TheBodyCallbackMayAbort) {
  FakeServer server(Stream);
  Connect({.base_url = server.url()});
  absl::Status status;
  const Pending pending =
      client_->Start({.path = "/"}, {.body = [](auto) { return absl::OutOfRangeError("enough"); },
                                     .done = [&](auto ended) { status = ended; }});
  RunUntil(loop_, [&] { return !pending.active(); });
  EXPECT_THAT(status, Is(kOutOfRange, "enough"));
}

TEST_F(HttpClientTest, ACallbackMayCancelItsOwnTransferAndStartAnother) {
  FakeServer server(InTurn({Stream, Always(200, "next")}));
  Connect({.base_url = server.url()});
  Result next;
  Pending pending;
  pending = client_->Start({.path = "/"}, {.body =
                                               [&](auto) {
                                                 (void)Start({.path = "/never"}, next);
                                                 pending = Start({.path = "/next"}, next);
                                                 return absl::OkStatus();
                                               },
                                           .done = [](auto) { ADD_FAILURE(); }});
  RunUntil(loop_, [&] { return next.status.has_value(); });
  EXPECT_EQ(next.body, "next");
  EXPECT_EQ(server.requests().size(), 2);
}

TEST_F(HttpClientTest, ATimeoutDropsEveryConnection) {
  FakeServer server(Stream);
  Connect({.base_url = server.url()});
  Result stream;
  const Pending pending = Start({.path = "/stream"}, stream);
  RunUntil(loop_, [&] { return !stream.body.empty(); });
  EXPECT_THAT(*Fetch({.path = "/", .timeout = absl::Milliseconds(50)}).status,
              Is(kDeadlineExceeded));
  EXPECT_THAT(stream.status, testing::Optional(Is(kAborted)));
  EXPECT_EQ(client_->connection_drops(), 1);
}

TEST_F(HttpClientTest, AnUnansweredProbeEndsASilentStream) {
  FakeServer server(InTurn({Stream, [](auto&, Responder& peer) { peer.Hang(); }}));
  Connect({.base_url = server.url(),
           .liveness = {"/probe", absl::Milliseconds(50), absl::Milliseconds(50)}});
  EXPECT_THAT(*Fetch({.path = "/stream", .endless = true}).status, Is(kAborted));
  EXPECT_EQ(client_->connection_drops(), 1);
}

TEST_F(HttpClientTest, AProbeOnAnotherConnectionDoesNotVouchForASilentStream) {
  FakeServer server([](const SeenRequest& request, Responder& peer) {
    request.target == "/probe" ? peer.Reply(200, "") : Stream(request, peer);
  });
  Connect({.base_url = server.url(), .liveness = {"/probe", absl::Milliseconds(50)}});
  EXPECT_THAT(*Fetch({.path = "/stream", .endless = true}).status, Is(kAborted));
  EXPECT_EQ(client_->connection_drops(), 0);
}

TEST_F(HttpClientTest, GoesThroughAProxy) {
  FakeServer proxy(Always(200, "proxied"));
  Connect({.base_url = "http://api.test", .proxy_url = proxy.url()});
  EXPECT_EQ(Fetch().body, "proxied");
  EXPECT_EQ(proxy.requests().at(0).target, "http://api.test/");
}

TEST_F(HttpClientTest, VerifiesTheServer) {
  const Identity identity = Identity::Make("server");
  const std::string other = Identity::Make("other").certificate;
  FakeServer server(Always(200, ""), identity);
  const auto reaches = [&](TlsOptions tls) {
    Connect({.base_url = server.url(), .tls = std::move(tls)});
    return Fetch().status->ok();
  };
  EXPECT_TRUE(reaches({.ca = {.data = identity.certificate}}));
  EXPECT_TRUE(reaches({.insecure = true}));
  EXPECT_FALSE(reaches({}));
  EXPECT_FALSE(reaches({.ca = {.data = identity.certificate}, .server_name = "wrong.test"}));
  const ScopedVariable roots("SSL_CERT_FILE", WriteTestFile("roots.pem", identity.certificate));
  EXPECT_TRUE(reaches({}));
  EXPECT_FALSE(reaches({.ca = {.data = other}})) << "a CA replaces the system's roots";
}

TEST_F(HttpClientTest, AServerNameChangesNeitherTheAddressNorTheHostHeader) {
  const Identity identity = Identity::Make("server", "DNS:api.test");
  FakeServer server(Always(200, ""), identity);
  Connect({.base_url = server.url(),
           .tls = {.ca = {.data = identity.certificate}, .server_name = "api.test"}});
  ASSERT_EQ(Fetch().status, absl::OkStatus());
  EXPECT_EQ(server.requests().at(0).Header("host"), absl::StrCat("127.0.0.1:", server.port()));
}

TEST_F(HttpClientTest, RereadsTheCaAtOnceAfterAFailure) {
  const Identity identity = Identity::Make("server");
  FakeServer server(Always(200, ""), identity);
  Connect({.base_url = server.url(),
           .tls = {.ca = {.file = WriteTestFile("ca", Identity::Make("old").certificate)}}});
  WriteTestFile("ca", identity.certificate);
  EXPECT_THAT(*Fetch().status, Is(kUnavailable, "check the CA"));
  EXPECT_EQ(Fetch().status, absl::OkStatus());
}

TEST_F(HttpClientTest, FollowsARotatedClientCertificateButNotAHalfWrittenOne) {
  FakeServer server(Always(200, ""), Identity::Make("server"));
  const auto write = [](const Identity& identity) {
    return Pem{.file = WriteTestFile("client", identity.certificate + identity.key)};
  };
  const Pem pem = write(Identity::Make("first"));
  Connect({.base_url = server.url(),
           .tls = {.client_certificate = pem, .client_key = pem, .insecure = true},
           .tls_max_age = absl::ZeroDuration()});
  for (const auto& [identity, name] : {std::pair(Identity{"-----BEGIN"}, "first"),
                                       std::pair(Identity::Make("second"), "second")}) {
    write(identity);
    ASSERT_EQ(Fetch().status, absl::OkStatus());
    EXPECT_EQ(server.requests().back().client_name, name);
  }
}

TEST(TlsTest, RefusesOptionsThatCannotWork) {
  const Pem pem = {.data = Identity::Make("a").certificate};
  EXPECT_THAT(LoadTlsFiles({.ca = pem, .insecure = true}).status(),
              Is(kInvalidArgument, "drop one"));
  EXPECT_THAT(LoadTlsFiles({.client_certificate = pem}).status(), Is(kInvalidArgument, "together"));
  EXPECT_THAT(LoadTlsFiles({.ca = {.data = "text"}}).status(), Is(kInvalidArgument, "not PEM"));
  EXPECT_THAT(LoadTlsFiles({.ca = {.file = "/no/ca"}}).status(), Is(kNotFound, "/no/ca"));
  EXPECT_THAT(LoadTlsFiles({.ca = {.file = "/dev/zero"}}).status(), Is(kInvalidArgument, "limit"));
}

}  // namespace
}  // namespace vpa::net
