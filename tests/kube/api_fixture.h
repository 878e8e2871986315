// A Client connected to a scripted server.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "kube/client.h"
#include "tests/net/fake_server.h"
#include "tests/net/harness.h"

namespace vpa::kube {

inline std::string Object(std::string_view name, std::string_view version = "1") {
  return absl::StrFormat(R"({"metadata":{"namespace":"ns","name":"%s","resourceVersion":"%s"}})",
                         name, version);
}

inline net::FakeServer::Handler Page(const std::vector<std::string>& items,
                                     std::string_view version, std::string_view next = "") {
  return net::Always(
      200, absl::StrFormat(R"({"metadata":{"resourceVersion":"%s","continue":"%s"},"items":[%s]})",
                           version, next, absl::StrJoin(items, ",")));
}

inline void Hang(const net::SeenRequest&, net::Responder& peer) { peer.Hang(); }
inline void Cut(const net::SeenRequest&, net::Responder& peer) { peer.Cut(); }

class ApiFixture : public testing::Test {
 protected:
  // `config` needs no server and no CA.
  void Serve(net::FakeServer::Handler handler, Config config = {},
             const ClientOptions& options = {}) {
    static const net::Identity kIdentity = net::Identity::Make("server");
    client_.reset();
    server_.emplace(std::move(handler), kIdentity);
    config.server = server_->url();
    config.tls.ca.data = kIdentity.certificate;
    client_ = Client::Create(loop_, config, options).value();
  }

  void Await(const net::Pending& pending) {
    EXPECT_TRUE(pending.active());
    net::RunUntil(loop_, [&] { return !pending.active(); });
  }

  std::vector<std::string> Targets() const {
    std::vector<std::string> targets;
    for (const net::SeenRequest& request : server_->requests()) targets.push_back(request.target);
    return targets;
  }

  net::EventLoop loop_;
  std::optional<net::FakeServer> server_;
  std::unique_ptr<Client> client_;
};

}  // namespace vpa::kube
