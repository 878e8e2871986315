// A blocking client of the gRPC API. Nothing here includes or links gRPC.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "api/api.h"

namespace vpa::api {

struct ClientOptions {
  std::string address;  // host:port
  // TLS is used if any of these four is set, or if the address is not loopback.
  bool tls = false;
  std::string ca_file;  // empty: the system's roots
  std::string cert_file;
  std::string key_file;
  // The name to expect in the server's certificate, if not the address's host.
  std::string server_name;
  // Sent as a bearer token.
  std::string token;
  // For each call or page.
  absl::Duration timeout = absl::Seconds(30);
};

// Errors carry the server's status code and name the address.
class Client {
 public:
  virtual ~Client() = default;

  // All pages, sorted by namespace and name. An empty `ns` is all that the caller may see.
  // Everything is filled in but the histograms, which come only on request.
  virtual absl::StatusOr<std::vector<Report>> List(const std::string& ns, bool histograms) = 0;
  virtual absl::StatusOr<Report> Explain(const std::string& ns, const std::string& name) = 0;
};

// Loads the gRPC module and reads the files. The connection is made by the first call.
absl::StatusOr<std::unique_ptr<Client>> Connect(const ClientOptions& options);

}  // namespace vpa::api
