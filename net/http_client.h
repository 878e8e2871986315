// A streaming HTTP client for one server, on libcurl.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/event_loop.h"
#include "net/http_message.h"
#include "net/tls.h"

namespace vpa::net {

// InvalidArgument if `header` could break out of its line. The error does not quote the value.
absl::Status Validate(const Header& header);

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string session_token;  // empty for keys that do not expire
};

// How a connection that has died silently is found. A proxy can keep the socket open and forward
// nothing, so TCP keepalive is not enough, and libcurl does not report the answers to its pings.
struct Liveness {
  // A cheap GET, sent when the connection of an `endless` request has been silent for `silence`.
  // Any answer within `timeout` will do. Empty: no probes.
  std::string probe_path;
  absl::Duration silence = absl::Seconds(30);
  absl::Duration timeout = absl::Seconds(15);
};

struct HttpOptions {
  std::string base_url;  // http or https; may have a path
  TlsOptions tls;
  // http, https or socks5. If empty, HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
  std::string proxy_url;
  std::vector<Header> headers;  // for every request
  absl::Duration connect_timeout = absl::Seconds(10);
  // TLS files are reread when they are this old, and whenever a connection fails.
  absl::Duration tls_max_age = absl::Minutes(1);
  Liveness liveness;
  // To save CPU, small replies are read several at a time, up to 5 ms or this much late.
  absl::Duration longest_read_delay;
};

// Requests share one HTTP/2 connection where the server offers that, and otherwise use HTTP/1.1.
// Brief ones over TLS have HTTP/1.1 connections of their own, and are not signed for AWS.
// Redirects are not followed, and compression is not asked for. When a request times out on a
// connection that shows no other sign of life, every connection is dropped.
//
// Callbacks run on the loop's thread, never inside Start. They may start or cancel any request,
// but not destroy the client.
class HttpClient {
 public:
  // `loop` must outlive the client, and the client every Pending that it returns.
  static absl::StatusOr<std::unique_ptr<HttpClient>> Create(EventLoop& loop, HttpOptions options);
  ~HttpClient();

  Pending Start(HttpRequest request, HttpCallbacks callbacks);

  // These affect requests started afterwards. New certificates get a new connection.
  // `value` is the Authorization header's; empty for none.
  absl::Status SetAuthorization(std::string value);
  absl::Status SetClientCertificate(std::string certificate_pem, std::string key_pem);
  // Signs requests with AWS Signature Version 4 from now on, so set no Authorization header.
  absl::Status SignForAws(AwsKeys keys, std::string_view region, std::string_view service);
  // Rereads the TLS files, keeping the old contents if that fails. True if they changed.
  bool ReloadTls();

  // Goes on as if `longest_read_delay` were not set.
  void ReadPromptly();

  // How often the connections were given up as dead.
  int64_t connection_drops() const;

 private:
  class Impl;
  explicit HttpClient(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace vpa::net
