#include <string_view>

#include "api/endpoint.h"
#include "gtest/gtest.h"

namespace vpa::api {
namespace {

TEST(ValidateTest, OnlyLoopbackMayBeOpen) {
  const struct {
    const char* address;
    bool loopback;
  } kCases[] = {{"127.0.0.1:1", true},
                {"127.9.9.9:1", true},
                {"[::1]:1", true},
                {"localhost:1", true},
                {":1", false},
                {"0.0.0.0:1", false},
                {"[::]:1", false},
                {"127.0.0.1.test:1", false},
                {"a.localhost:1", false},
                {"192.0.2.1:1", false}};
  const ServerTls tls = {"cert", "key"};
  for (const auto& [address, loopback] : kCases) {
    SCOPED_TRACE(address);
    EXPECT_EQ(Validate({.address = address}).ok(), loopback);
    EXPECT_EQ(Validate({.address = address, .tls = tls}).ok(), loopback);
    EXPECT_EQ(Validate({.address = address, .token_auth = true}).ok(), loopback);
    EXPECT_TRUE(Validate({.address = address, .tls = tls, .token_auth = true}).ok());
    EXPECT_TRUE(Validate({.address = address, .tls = {"cert", "key", "ca"}}).ok());
  }
}

TEST(ValidateTest, RefusesWhatCannotWork) {
  for (const char* address : {"localhost", "localhost:", "localhost:65536", "localhost:-1", "::1:1",
                              "unix:/run/snug:1", "http://localhost:1"}) {
    EXPECT_FALSE(Validate({.address = address, .tls = {"cert", "key", "ca"}}).ok()) << address;
  }
  EXPECT_FALSE(Validate({.address = "localhost:1", .tls = {.cert_file = "cert"}}).ok());
  EXPECT_FALSE(Validate({.address = "localhost:1", .tls = {.client_ca_file = "ca"}}).ok());
  EXPECT_FALSE(Validate({.ingest = true}).ok());
  EXPECT_TRUE(Validate({}).ok());
}

}  // namespace
}  // namespace vpa::api
