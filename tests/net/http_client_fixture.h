// A client under test, and the means to make requests with it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "gtest/gtest.h"
#include "net/http_client.h"
#include "tests/net/harness.h"

namespace vpa::net {

class HttpClientTest : public testing::Test {
 protected:
  struct Result {
    int code = 0;
    std::string type;
    std::string body;
    std::optional<absl::Status> status;
  };

  void Connect(HttpOptions options) {
    client_ = HttpClient::Create(loop_, std::move(options)).value();
  }

  Pending Start(HttpRequest request, Result& result) {
    return client_->Start(std::move(request),
                          {.head =
                               [&](const ResponseHead& head) {
                                 result.code = head.status();
                                 result.type = head.Find("content-type");
                               },
                           .body =
                               [&](std::string_view chunk) {
                                 result.body.append(chunk);
                                 return absl::OkStatus();
                               },
                           .done = [&](auto status) { result.status = status; }});
  }

  Result Fetch(HttpRequest request = {.path = "/"}) {
    Result result;
    const Pending pending = Start(std::move(request), result);
    EXPECT_FALSE(result.status);
    RunUntil(loop_, [&] { return result.status.has_value(); });
    return result;
  }

  EventLoop loop_;
  std::unique_ptr<HttpClient> client_;
};

}  // namespace vpa::net
