#include "usage/prometheus_client.h"

#include <memory>
#include <string>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/config.h"
#include "net/event_loop.h"
#include "tests/net/fake_server.h"

namespace vpa::usage {
namespace {

constexpr char kEmptyReply[] = R"({"status":"success","data":{"result":[]}})";
constexpr char kExecVersion[] = "client.authentication.k8s.io/v1";
constexpr char kCredential[] =
    R"({"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/v1",)"
    R"("status":{"token":"from-plugin"}})";

// One query to a Prometheus behind that API server's proxy.
absl::Status QueryThrough(const net::FakeServer& api_server, kube::Config config) {
  config.server = api_server.url();
  const PrometheusServer server = {
      .address = api_server.url() + "/proxy",
      .api_server = std::make_shared<const kube::Config>(std::move(config))};
  net::EventLoop loop;
  const auto client = PrometheusClient::Create(loop, server, {}).value();
  const auto run = [&](auto done) {
    return client->Run({"query", {{"query", "up"}}}, [](const Series&) {}, done);
  };
  return net::Await<absl::StatusOr<Reply>>(loop, run).status();
}

TEST(PrometheusClientTest, RunsTheExecPluginOfAKubeconfig) {
  const net::Identity identity = net::Identity::Make("server");
  net::FakeServer api_server(net::Always(200, kEmptyReply), identity);
  kube::Config config = {.exec = kube::ExecPlugin{{"echo", {kCredential}}, kExecVersion}};
  config.tls.ca.data = identity.certificate;
  EXPECT_EQ(QueryThrough(api_server, config), absl::OkStatus());
  EXPECT_EQ(api_server.requests().at(0).Header("authorization"), "Bearer from-plugin");

  config.exec->program.command = "/no/login";
  EXPECT_THAT(QueryThrough(api_server, config).message(),
              testing::HasSubstr("exec plugin /no/login"));
}

TEST(PrometheusClientTest, SendsNoTokenOfAKubeconfigInTheClear) {
  net::FakeServer api_server(net::Always(200, kEmptyReply));
  EXPECT_EQ(QueryThrough(api_server, {.token = "secret"}), absl::OkStatus());
  EXPECT_EQ(api_server.requests().at(0).Header("authorization"), "");
}

}  // namespace
}  // namespace vpa::usage
