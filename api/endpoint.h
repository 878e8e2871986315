// The gRPC API as a whole: its settings, and a running server.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "api/backend.h"
#include "api/module.h"
#include "kube/client.h"
#include "net/event_loop.h"

namespace vpa::api {

class Dispatcher;

struct Options {
  std::string address;  // empty: off
  ServerTls tls;
  bool token_auth = false;
  bool ingest = false;
};

// Refuses settings that would leave the API open beyond loopback, or that cannot work. Errors name
// the flags.
absl::Status Validate(const Options& options);

// It belongs to the loop's thread, and must outlive the loop's last Run.
class Endpoint {
 public:
  struct Host {
    net::EventLoop& loop;
    kube::Client* client;  // null in standalone mode
    absl::Duration interval;
    // Called on the server's threads.
    std::function<void(std::string_view method, absl::StatusCode)> finished;
  };

  // Answers UNAVAILABLE until its listener is given a backend.
  static absl::StatusOr<std::unique_ptr<Endpoint>> Start(const Options& options, Host host);
  ~Endpoint();

  Listener& listener();

 private:
  std::unique_ptr<Dispatcher> dispatcher_;
  std::unique_ptr<Server> server_;
};

}  // namespace vpa::api
