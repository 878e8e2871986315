#include "recommender/http_server.h"

#include <sys/socket.h>

#include <cerrno>
#include <system_error>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "httplib.h"
#include "net/endpoint.h"

namespace vpa::recommender {
namespace {

// A slow client holds a thread for seconds at most, and each connection serves one request, so a
// few threads keep probes answered.
constexpr size_t kThreads = 2;
constexpr size_t kMaxThreads = 32;
constexpr size_t kMaxWaitingConnections = 128;
constexpr int kTimeoutSeconds = 2;

class Server : public HttpServer {
 public:
  Server(const Telemetry& telemetry, const Health& health) {
    server_.new_task_queue = [] {
      return new httplib::ThreadPool(kThreads, kMaxThreads, kMaxWaitingConnections);
    };
    server_.set_keep_alive_max_count(1).set_keep_alive_timeout(kTimeoutSeconds);
    server_.set_read_timeout(kTimeoutSeconds).set_payload_max_length(1024);
    // The default, SO_REUSEPORT, would let a second process share the port unnoticed.
    server_.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    server_.Get("/metrics", [&telemetry](const httplib::Request&, httplib::Response& response) {
      response.set_content(telemetry.Render(), "text/plain; version=0.0.4; charset=utf-8");
    });
    server_.Get("/health-check", [&health](const httplib::Request&, httplib::Response& response) {
      const absl::Status status = health.Check(std::chrono::steady_clock::now());
      response.status = status.ok() ? 200 : 500;
      response.set_content(status.ok() ? "OK" : absl::StrCat("Error: ", status.message()),
                           "text/plain; charset=utf-8");
    });
  }

  ~Server() override {
    server_.stop();
    if (thread_.joinable()) thread_.join();
  }

  bool Listen(const std::string& host, int port) {
    // No host means every address, of both families where the kernel has both.
    const bool bound = host.empty() ? server_.bind_to_port("::", port) || Rebind("0.0.0.0", port)
                                    : server_.bind_to_port(host, port);
    if (!bound) return false;
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
    return true;
  }

 private:
  // A failed bind marks the server as out of service until it is stopped.
  bool Rebind(const std::string& host, int port) {
    server_.stop();
    return server_.bind_to_port(host, port);
  }

  httplib::Server server_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              const Telemetry& telemetry,
                                                              const Health& health) {
  const absl::StatusOr<net::Address> parsed = net::Address::Parse(address);
  if (!parsed.ok()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("--address=%s must be HOST:PORT or :PORT, like :8942", address));
  }
  const auto& [host, port] = *parsed;
  auto server = std::make_unique<Server>(telemetry, health);
  errno = 0;
  if (!server->Listen(std::string(absl::StripSuffix(absl::StripPrefix(host, "["), "]")), port)) {
    return absl::UnavailableError(absl::StrFormat(
        "cannot listen on --address=%s (%s); choose another", address,
        errno != 0 ? std::generic_category().message(errno) : "no such local address"));
  }
  return server;
}

}  // namespace vpa::recommender
