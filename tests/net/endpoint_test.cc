#include "net/endpoint.h"

#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/harness.h"

namespace vpa::net {
namespace {

TEST(EndpointTest, NormalizesUrls) {
  EXPECT_EQ(Endpoint::Parse("HTTPS://Api.Test:443/")->Url(), "https://api.test");
  EXPECT_EQ(Endpoint::Parse("http://[fd00::1]:8080/k8s/c-1/")->Url(),
            "http://[fd00::1]:8080/k8s/c-1");
}

TEST(EndpointTest, RefusesTheRestWithoutQuotingIt) {
  for (const char* url :
       {"", "secret.test", "file:///secret", "ftp://secret.test", "https://",
        "https://me:secret@a.test", "https://a.test/?secret", "https://a.test:99999"}) {
    const absl::Status status = Endpoint::Parse(url).status();
    EXPECT_THAT(status, Is(absl::StatusCode::kInvalidArgument, "https://host:port")) << url;
    EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(ProxyTest, ReadsNoProxyAsGoDoes) {
  const struct {
    std::string_view url, no_proxy;
    bool bypasses;
  } kCases[] = {
      {"https://a.test", "", false},
      {"https://a.test", "*", true},
      {"https://localhost", "", true},
      {"https://127.0.0.9", "", true},
      {"https://[::1]", "", true},
      {"https://a.test", "b.test, A.test", true},
      {"https://x.a.test", "a.test", true},
      {"https://xa.test", "a.test", false},
      {"https://a.test", ".a.test", false},
      {"https://x.a.test", "*.a.test", true},
      {"https://a.test:6443", "a.test:6443", true},
      {"https://a.test", "a.test:6443", false},
      {"https://10.96.0.1", "10.96.0.0/12", true},
      {"https://10.112.0.1", "10.96.0.0/12", false},
      {"https://10.96.0.1", "10.96.0.1:443", true},
      {"https://10.96.0.1", "96.0.1,10.96.0.1/99", false},
      {"https://[fd00::1]", "fd00::/8", true},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(BypassesProxy(*Endpoint::Parse(c.url), c.no_proxy), c.bypasses)
        << c.url << " with " << c.no_proxy;
  }
}

TEST(ProxyTest, AConfiguredProxyBeatsTheEnvironment) {
  const ScopedVariable upper("HTTPS_PROXY", std::nullopt);
  const ScopedVariable lower("https_proxy", "proxy.test:3128");
  const ScopedVariable exempt("NO_PROXY", "b.test");
  const Endpoint a = *Endpoint::Parse("https://a.test");
  const Endpoint b = *Endpoint::Parse("https://b.test");
  EXPECT_EQ(*ChooseProxy(a, ""), "http://proxy.test:3128");
  EXPECT_EQ(*ChooseProxy(b, ""), "");
  EXPECT_EQ(*ChooseProxy(b, "socks5://s.test"), "socks5h://s.test");
  EXPECT_FALSE(ChooseProxy(a, "ftp://s.test").ok());
}

}  // namespace
}  // namespace vpa::net
