// Serves /metrics and /health-check on threads of its own.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "recommender/telemetry/health.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

class HttpServer {
 public:
  // `address` is "host:port" or ":port". The other arguments must outlive the server.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address,
                                                           const Telemetry& telemetry,
                                                           const Health& health);
  virtual ~HttpServer() = default;
};

}  // namespace vpa::recommender
