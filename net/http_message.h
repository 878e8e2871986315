// An HTTP request, and how its reply is passed on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace vpa::net {

struct Header {
  std::string name;
  std::string value;
};

struct HttpRequest {
  std::string method = "GET";
  std::string path;  // appended to the base URL; starts with a slash; with its query, escaped
  std::vector<Header> headers;
  std::string body;
  absl::Duration timeout = absl::Minutes(1);  // from start to end
  // The reply may be silent for long, so its connection is probed.
  bool endless = false;
  // One of thousands, with a small reply that is wanted whole. See Http1Pool.
  bool brief = false;
};

// Valid only during its callback.
class ResponseHead {
 public:
  using Lookup = absl::FunctionRef<std::string_view(const char* name)>;

  ResponseHead(int status, Lookup find) : status_(status), find_(find) {}

  int status() const { return status_; }
  // A header's first value, or "". `name` is in any case.
  std::string_view Find(const char* name) const { return find_(name); }

 private:
  int status_;
  Lookup find_;
};

struct HttpCallbacks {
  // Optional. Called once, before any of the body.
  absl::AnyInvocable<void(const ResponseHead&)> head;
  // Optional. An error ends the transfer and is passed to `done`.
  absl::AnyInvocable<absl::Status(std::string_view chunk)> body;
  // OK if a whole reply came, whatever its HTTP status. Otherwise:
  //   Unavailable       no connection, a TLS failure or a broken connection
  //   DataLoss          the reply was cut short
  //   DeadlineExceeded  the timeout passed
  //   Aborted           we gave its connection up as possibly dead; worth repeating at once
  //   InvalidArgument   the request cannot be sent
  absl::AnyInvocable<void(absl::Status)> done;
};

}  // namespace vpa::net
