#include "kube/client.h"

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/read_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/credentials.h"
#include "kube/flow_control.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "tests/kube/api_fixture.h"
#include "tests/kube/protobuf_text.h"

namespace vpa::kube {
namespace {

using enum absl::StatusCode;
using net::Always;
using net::InTurn;
using net::Is;
using net::WriteTestFile;
using testing::ElementsAre;

constexpr char kProtobufHeader[] = "Content-Type: application/vnd.kubernetes.protobuf\r\n";
constexpr char kExecVersion[] = "client.authentication.k8s.io/v1";

class ClientTest : public ApiFixture {
 protected:
  // The name of the object in the reply.
  absl::StatusOr<std::string> Send(Request request = {.path = "/"}) {
    absl::StatusOr<std::string> result;
    Await(client_->Send(std::move(request), [&](const absl::StatusOr<Value>& reply) {
      result =
          reply.ok() ? absl::StatusOr<std::string>(ObjectMeta::Of(*reply).name) : reply.status();
    }));
    return result;
  }

  absl::StatusOr<std::string> List(ListRequest request = {.path = "/pods"}) {
    absl::StatusOr<std::string> result;
    names_.clear();
    Await(client_->List(
        std::move(request),
        [&](auto item) { names_.emplace_back(item.ok() ? ObjectMeta::Of(*item).name : "?"); },
        [&](auto version) { result = std::move(version); }));
    return result;
  }

  std::vector<std::string> Authorizations() const {
    std::vector<std::string> values;
    for (const auto& request : server_->requests())
      values.push_back(request.Header("authorization"));
    return values;
  }

  std::vector<std::string> names_;
};

TEST_F(ClientTest, MapsFailuresToCodesAndKeepsTheServersMessage) {
  const std::pair<int, absl::StatusCode> kCases[] = {
      {401, kUnauthenticated}, {403, kPermissionDenied},  {404, kNotFound},
      {409, kAborted},         {410, kOutOfRange},        {422, kInvalidArgument},
      {302, kUnavailable},     {429, kResourceExhausted}, {503, kUnavailable}};
  for (const auto& [http_status, code] : kCases) {
    Serve(Always(http_status, R"({"kind":"Status","message":"two\nlines"})"));
    EXPECT_THAT(Send().status(), Is(code, "two lines"));
    EXPECT_EQ(Targets().size(), 1);
  }
  Serve(Always(502, "Bad Gateway\n"));
  EXPECT_THAT(Send().status(), Is(kUnavailable, "HTTP 502: Bad Gateway"));
  Serve(Always(403, pb::Envelope("Status", pb::Bytes(3, "not you")), kProtobufHeader));
  EXPECT_THAT(Send().status(), Is(kPermissionDenied, "not you"));
}

TEST_F(ClientTest, DecodesByContentTypeAndRefusesNonsense) {
  Serve(Always(200, pb::Envelope("Pod", pb::Bytes(1, pb::Bytes(1, "web"))), kProtobufHeader));
  EXPECT_EQ(Send().value(), "web");
  for (const char* body : {"", "null", "[]", "<html>", R"({"metadata":)"}) {
    Serve(Always(200, body));
    EXPECT_THAT(Send().status(), Is(kDataLoss)) << body;
  }
}

TEST_F(ClientTest, StopsReadingAnEndlessReply) {
  Serve([](auto&, net::Responder& peer) {
    peer.Begin();
    for (const std::string block(1 << 20, ' '); peer.Chunk(block);) {
    }
  });
  EXPECT_THAT(Send().status(), Is(kDataLoss, "64 MiB"));
}

TEST_F(ClientTest, ObeysRetryAfterTenTimes) {
  Serve(InTurn({Always(429, "", "Retry-After: 1\r\n"), Always(200, Object("a"))}));
  const net::SteadyTime start = loop_.Now();
  EXPECT_EQ(Send({.method = "PUT", .path = "/", .body = "{}"}).value(), "a");
  EXPECT_GE(loop_.Since(start), absl::Seconds(1));
  EXPECT_EQ(server_->requests().at(1).body, "{}");

  Serve(Always(503, "", "Retry-After: 0\r\n"));
  EXPECT_THAT(Send().status(), Is(kUnavailable));
  EXPECT_EQ(Targets().size(), 11);
  EXPECT_EQ(client_->stats().retry_afters, 10);
}

TEST_F(ClientTest, RepeatsOnlyAReadAfterABrokenConnection) {
  Serve(InTurn({Cut, Always(200, Object("a"))}));
  EXPECT_EQ(Send().value(), "a");
  Serve(InTurn({Cut, Always(200, Object("a"))}));
  EXPECT_THAT(Send({.method = "POST", .path = "/"}).status(), Is(kUnavailable));
}

TEST_F(ClientTest, ThrottledRequestsWaitAndCancelledOnesAreNeverSent) {
  Serve(Always(200, "{}"), {}, {.rate_limit = {.qps = 1e-6, .burst = 1}});
  EXPECT_TRUE(Send({.path = "/burst"}).ok());
  const net::Pending waiting =
      client_->Send({.path = "/waiting"}, [](const auto&) { ADD_FAILURE(); });
  EXPECT_TRUE(Send({.path = "/exempt", .throttle = false}).ok());
  EXPECT_THAT(Targets(), ElementsAre("/burst", "/exempt"));
}

TEST_F(ClientTest, ThrottledRequestsGetThroughAtTheRate) {
  Serve(Always(200, "{}"), {}, {.rate_limit = {.qps = 50, .burst = 1}});
  const net::SteadyTime start = loop_.Now();
  for (int i = 0; i < 6; ++i) EXPECT_TRUE(Send().ok());
  EXPECT_GE(loop_.Since(start), absl::Milliseconds(99));
}

TEST_F(ClientTest, FollowsPagesEvenEmptyOnes) {
  Serve(InTurn({Page({Object("a")}, "5", "x+/="), Page({}, "5", "y"), Page({Object("b")}, "5")}));
  EXPECT_EQ(List({.path = "/pods?s=1", .page_size = 2}).value(), "5");
  EXPECT_THAT(names_, ElementsAre("a", "b"));
  EXPECT_THAT(Targets(), ElementsAre("/pods?s=1&limit=2", "/pods?s=1&limit=2&continue=x%2B%2F%3D",
                                     "/pods?s=1&limit=2&continue=y"));
  Serve(Page({}, "5", "again"));
  EXPECT_THAT(List().status(), Is(kDataLoss, "do not come to an end"));
}

TEST_F(ClientTest, ABadItemDoesNotStopTheRestButACorruptOneSpoilsTheList) {
  const std::string deep =
      absl::StrCat(R"({"a":)", std::string(300, '['), std::string(300, ']'), "}");
  Serve(Page({deep, Object("b")}, "5"));
  EXPECT_EQ(List().value(), "5");
  EXPECT_THAT(names_, ElementsAre("?", "b"));
  Serve(Page({R"({"a":nul})", Object("b")}, "5"));
  EXPECT_THAT(List().status(), Is(kDataLoss));
  EXPECT_THAT(names_, ElementsAre("?", "b"));
  Serve(Always(200, pb::Envelope("PodList", pb::Bytes(2, "\x0a\x09")), kProtobufHeader));
  EXPECT_THAT(List().status(), Is(kDataLoss));
}

TEST_F(ClientTest, ItemsArriveBeforeTheReplyEndsAndMayCancelIt) {
  Serve([](auto&, net::Responder& peer) {
    peer.Begin();
    peer.Chunk(R"({"items":[{},{},)");
    peer.Hang();
  });
  int items = 0;
  net::Pending list;
  list = client_->List(
      {.path = "/"},
      [&](const auto&) {
        list = {};
        ++items;
      },
      [](const auto&) { ADD_FAILURE(); });
  Await(list);
  EXPECT_EQ(items, 1);
}

TEST_F(ClientTest, RereadsTheTokenFileOnA401AndKeepsTheOldOneIfThatFails) {
  Serve(InTurn({Always(401, ""), Always(200, "{}"), Always(401, "")}),
        {.token = "static", .token_file = WriteTestFile("token", "old\n")});
  WriteTestFile("token", "\xEF\xBB\xBFnew\r\n");
  EXPECT_TRUE(Send().ok());
  WriteTestFile("token", "");
  EXPECT_THAT(Send().status(), Is(kUnauthenticated));
  EXPECT_THAT(Send().status(), Is(kUnauthenticated));
  EXPECT_THAT(Authorizations(),
              ElementsAre("Bearer old", "Bearer new", "Bearer new", "Bearer new"));
}

TEST_F(ClientTest, SendsNoCredentialsInTheClear) {
  server_.emplace(Always(200, "{}"));
  client_ = Client::Create(loop_, {.server = server_->url(), .token = "secret"}, {}).value();
  EXPECT_TRUE(Send().ok());
  EXPECT_THAT(Authorizations(), ElementsAre(""));
}

// Prints `status` with # replaced by the number of its runs, and appends its input to `log`.
Config Plugin(const std::string& status, const std::string& log) {
  const std::string output = absl::StrCat(R"({"kind":"ExecCredential","apiVersion":")",
                                          kExecVersion, R"(","status":)", status, "}");
  return {.exec = ExecPlugin{.program = {.command = "sh",
                                         .args = {"-c",
                                                  R"sh(printenv KUBERNETES_EXEC_INFO >>"$0"
                                        printenv OUTPUT | sed "s/#/$(wc -l <"$0")/")sh",
                                                  log},
                                         .env = {"OUTPUT=" + output}},
                             .api_version = kExecVersion}};
}

TEST_F(ClientTest, RequestsShareOneRunOfAnExecPluginUntilA401) {
  const std::string log = WriteTestFile("log", "");
  Serve(InTurn({Always(200, "{}"), Always(200, "{}"), Always(401, ""), Always(200, "{}")}),
        Plugin(R"({"token":"t#"})", log));
  const net::Pending other = client_->Send({.path = "/"}, [](const auto&) {});
  EXPECT_TRUE(Send().ok());
  net::RunUntil(loop_, [&] { return !other.active(); });
  EXPECT_EQ(ReadFile(log, 1000).value(),
            R"({"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential",)"
            R"("spec":{"interactive":false}})"
            "\n");
  EXPECT_TRUE(Send().ok());
  EXPECT_THAT(Authorizations(), ElementsAre("Bearer t1", "Bearer t1", "Bearer t1", "Bearer t2"));
}

TEST_F(ClientTest, RunsAnExecPluginAgainOnceItsTokenHasExpired) {
  const std::string log = WriteTestFile("log", "");
  Config config = Plugin(R"({"token":"t#","expirationTimestamp":"2000-01-01T00:00:00Z"})", log);
  config.exec->provide_cluster_info = true;
  Serve(Always(200, "{}"), config);
  EXPECT_TRUE(Send().ok());
  EXPECT_TRUE(Send().ok());
  EXPECT_THAT(Authorizations(), ElementsAre("Bearer t1", "Bearer t2"));
  EXPECT_THAT(ReadFile(log, 10'000).value(),
              testing::HasSubstr(absl::StrCat(R"("cluster":{"server":")", server_->url())));
}

TEST_F(ClientTest, ShowsAnExecPluginsCertificate) {
  const net::Identity identity = net::Identity::Make("plugin");
  const std::string status = absl::StrCat(R"({"clientCertificateData":")", identity.certificate,
                                          R"(","clientKeyData":")", identity.key, R"("})");
  Serve(Always(200, "{}"),
        Plugin(absl::StrReplaceAll(status, {{"\n", "\\n"}}), WriteTestFile("log", "")));
  EXPECT_EQ(Send().status(), absl::OkStatus());
  EXPECT_EQ(server_->requests().at(0).client_name, "plugin");
}

TEST_F(ClientTest, AFailingExecPluginIsNamedAndItsOutputIsNot) {
  Serve(Hang, {.exec = ExecPlugin{.program = {.command = "/no/login"}, .install_hint = "get it"}});
  EXPECT_THAT(Send().status(), Is(kUnauthenticated, "(get it)"));
  for (const char* status : {"{}", R"({"token":["secret"]})", R"({"clientKeyData":"secret"})",
                             R"({"token":"secret\nX: y"})", "secret"}) {
    Serve(Hang, Plugin(status, WriteTestFile("log", "")));
    const absl::Status error = Send().status();
    EXPECT_THAT(error, Is(kUnauthenticated, "exec plugin sh: "));
    EXPECT_THAT(error.message(), testing::Not(testing::HasSubstr("secret")));
  }
  EXPECT_THAT(ExecCredential::Parse(R"({"kind":"ExecCredential","apiVersion":"v0"})", kExecVersion)
                  .status(),
              Is(kInvalidArgument, "exec.apiVersion"));
}

TEST(PathTest, NamesStayWithinTheirSegment) {
  EXPECT_EQ(CollectionPath("v1", "pods", ""), "/api/v1/pods");
  EXPECT_EQ(ObjectPath("apps/v1", "deployments", "shop", "a/b?c é"),
            "/apis/apps/v1/namespaces/shop/deployments/a%2Fb%3Fc%20%C3%A9");
  EXPECT_EQ(ObjectPath("a/../b", "c", "", ".."), "/apis/a/..%2Fb/c/%2E%2E");
}

TEST(TokenBucketTest, SpendsItsBurstThenKeepsTheRate) {
  using std::chrono_literals::operator""ms;
  const net::SteadyTime start;
  TokenBucket bucket({.qps = 4, .burst = 2});
  const std::pair<std::chrono::milliseconds, int> kSteps[] = {
      {0ms, 0},   {0ms, 0},    {0ms, 250},  {125ms, 125},
      {250ms, 0}, {9000ms, 0}, {9000ms, 0}, {9000ms, 250}};
  for (const auto& [at, wait] : kSteps)
    EXPECT_EQ(bucket.TryTake(start + at), absl::Milliseconds(wait));
  TokenBucket unlimited({.qps = -1, .burst = 0});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(unlimited.TryTake(start), absl::ZeroDuration());
}

TEST(BackoffTest, IsQuickForAMinuteAndThenSlow) {
  Backoff backoff;
  EXPECT_LE(backoff.Next(), absl::Milliseconds(150));
  for (int i = 0; i < 30; ++i) EXPECT_LE(backoff.Next(), absl::Seconds(3));
  for (int i = 0; i < 10; ++i) EXPECT_LE(backoff.Next(), absl::Seconds(45));
  EXPECT_GE(backoff.Next(), absl::Seconds(30));
  backoff.Reset();
  EXPECT_LE(backoff.Next(), absl::Milliseconds(150));
}

}  // namespace
}  // namespace vpa::kube
