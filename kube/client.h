// An asynchronous Kubernetes API client. Requests share one HTTP/2 connection.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/config.h"
#include "kube/token_bucket.h"
#include "kube/value.h"
#include "net/event_loop.h"

namespace vpa::kube {

// What to ask the server for. Replies are decoded by their Content-Type, whatever was asked.
enum class Accept {
  kJson,
  kProtobuf,  // else JSON
  kMetadata,  // PartialObjectMetadata in protobuf, else JSON, else whole objects
};

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kJsonPatchType = "application/json-patch+json";
inline constexpr std::string_view kMergePatchType = "application/merge-patch+json";

struct Request {
  std::string_view method = "GET";  // a literal
  std::string path;                 // with its query, escaped
  Accept accept = Accept::kJson;
  std::string_view content_type;  // a literal
  std::string body;
  // For each attempt; time spent throttled does not count.
  absl::Duration timeout = absl::Minutes(1);
  // False for callers that keep a TokenBucket of their own.
  bool throttle = true;
};

struct ListRequest {
  std::string path;  // of the collection, with any selectors as its query
  Accept accept = Accept::kProtobuf;
  int page_size = 500;                        // 0: one unpaged request
  absl::Duration timeout = absl::Minutes(1);  // for each page
  bool throttle = true;
};

struct ClientOptions {
  std::string user_agent = "snug";
  RateLimit rate_limit;
};

// A failed request's message is the server's own Status message, or the transport's. Its code:
//   401 Unauthenticated    403 PermissionDenied   404 NotFound      409 Aborted
//   410 OutOfRange         429 ResourceExhausted  other 4xx InvalidArgument
//   5xx and broken connections Unavailable        timeouts DeadlineExceeded
//   a cut, malformed or oversized reply DataLoss
//
// Callbacks run on the loop's thread, never inside the call that was given them, and may start or
// cancel any request. A Value is valid only during its callback.
class Client {
 public:
  // `loop` must outlive the client, and the client every Pending that it returns.
  static absl::StatusOr<std::unique_ptr<Client>> Create(net::EventLoop& loop, const Config& config,
                                                        const ClientOptions& options);
  ~Client();

  net::Pending Send(Request request, absl::AnyInvocable<void(absl::StatusOr<Value>)> done);

  // Passes each item to `item` as its bytes arrive, so that no page is ever held whole. An item
  // that cannot be parsed arrives as an error, and the rest go on. `done` gets the list's
  // resourceVersion; if it gets an error, the items so far are only part of the list.
  net::Pending List(ListRequest request, absl::AnyInvocable<void(absl::StatusOr<Value>)> item,
                    absl::AnyInvocable<void(absl::StatusOr<std::string>)> done);

  net::EventLoop& loop() const;
};

// `text` as one path segment or query value.
std::string Escape(std::string_view text);

// "/apis/apps/v1/namespaces/web/deployments" from ("apps/v1", "deployments", "web").
// An empty `ns` means every namespace.
std::string CollectionPath(std::string_view api_version, std::string_view resource,
                           std::string_view ns);
// The same, followed by "/<name>". Names are escaped.
std::string ObjectPath(std::string_view api_version, std::string_view resource, std::string_view ns,
                       std::string_view name);

}  // namespace vpa::kube
