// An asynchronous Kubernetes API client. All but patches share one HTTP/2 connection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/config.h"
#include "kube/flow_control.h"
#include "kube/value.h"
#include "kube/wire.h"
#include "net/event_loop.h"
#include "net/http_client.h"

namespace vpa::kube {

// A reply to Send is held whole; a list never is. See also kMaxObjectBytes.
inline constexpr size_t kMaxReplyBytes = size_t{64} << 20;
inline constexpr int64_t kMaxListBytes = int64_t{16} << 30;
inline constexpr int kMaxListPages = 100'000;
// Requests that wait for the rate limit. One more fails with ResourceExhausted.
inline constexpr size_t kMaxThrottledRequests = 100'000;

// What to ask the server for. Replies are decoded by their Content-Type, whatever was asked.
enum class Accept {
  kJson,
  kProtobuf,   // else JSON
  kMetadata,   // PartialObjectMetadata in protobuf, else JSON, else whole objects
  kDiscovery,  // aggregated discovery, else the legacy form
};

inline constexpr std::string_view kJsonType = "application/json";
inline constexpr std::string_view kJsonPatchType = "application/json-patch+json";
inline constexpr std::string_view kMergePatchType = "application/merge-patch+json";

struct Request {
  std::string_view method = "GET";  // a literal
  std::string path;                 // with its query, escaped
  Accept accept = Accept::kJson;
  std::string_view content_type;  // a literal; JSON if empty
  std::string body;
  // For each attempt; time spent throttled does not count.
  absl::Duration timeout = absl::Minutes(1);
  // False for callers that keep a TokenBucket of their own.
  bool throttle = true;
  // Whether to obey Retry-After, and to repeat a GET whose connection broke.
  bool retry = true;
};

Request Post(std::string path, std::string body);
Request MergePatch(std::string path, std::string body);

struct ListRequest {
  std::string path;  // of the collection, with any selectors as its query
  Accept accept = Accept::kProtobuf;
  int page_size = 500;                        // 0: one unpaged request
  absl::Duration timeout = absl::Minutes(1);  // for each page
  bool throttle = true;
};

struct WatchRequest {
  std::string path;  // of the collection, with any selectors as its query
  Accept accept = Accept::kProtobuf;
  std::string resource_version;  // where to resume
  // When the server should end the watch. We give up a little later.
  absl::Duration duration = absl::Minutes(5);
};

struct WatchCallbacks {
  absl::AnyInvocable<void()> accepted;
  absl::AnyInvocable<void(const WatchEvent&)> event;
  // OK at a routine end, after which the watch can be resumed. So it can after a broken connection,
  // which is Unavailable. DataLoss means an event that cannot be read, and needs a new list.
  absl::AnyInvocable<void(absl::Status)> done;
};

struct ClientOptions {
  std::string user_agent = "snug";
  RateLimit rate_limit;
  net::Liveness liveness = {.probe_path = "/version"};
  absl::Duration longest_read_delay;  // see net::HttpOptions
};

struct ClientStats {
  int64_t requests = 0;            // sent, counting each retry
  int64_t retry_afters = 0;        // waits that the server asked for
  int64_t transport_failures = 0;  // requests that got no whole reply
  int64_t unauthorized = 0;        // 401s, whether or not fresh credentials then helped
  int64_t connection_drops = 0;    // connections given up as dead
};

// Running totals of one source of objects.
struct FeedStats {
  std::string name;      // several feeds may have the same
  int64_t attempts = 0;  // lists, watches and fetches begun
  int64_t failures = 0;
  int64_t rejected = 0;  // objects
  int64_t expired = 0;   // times that a 410 forced a new list
  bool failing = false;  // a watched collection is out of date through a failure
};

// A failed request's message is the server's own Status message, or the transport's. Its code:
//   401 Unauthenticated    403 PermissionDenied   404 NotFound      409 Aborted
//   410 OutOfRange         429 ResourceExhausted  other 4xx InvalidArgument
//   5xx and broken connections Unavailable        timeouts DeadlineExceeded
//   a cut, malformed or oversized reply DataLoss
//
// Callbacks run on the loop's thread, never inside the call that was given them, and may start or
// cancel any request, but not destroy the client. A Value is valid only during its callback.
class Client {
 public:
  // `loop` must outlive the client, and the client every Pending that it returns.
  static absl::StatusOr<std::unique_ptr<Client>> Create(net::EventLoop& loop, const Config& config,
                                                        const ClientOptions& options);
  virtual ~Client() = default;

  virtual net::Pending Send(Request request,
                            absl::AnyInvocable<void(absl::StatusOr<Value>)> done) = 0;

  // Passes each item to `item` as its bytes arrive, so that no page is ever held whole. An item
  // that cannot be parsed arrives as an error, and the rest go on. `done` gets the list's
  // resourceVersion; if it gets an error, the items so far are only part of the list. That
  // includes a list with a corrupt item, but not one with an item that is merely past a limit.
  virtual net::Pending List(ListRequest request,
                            absl::AnyInvocable<void(absl::StatusOr<Value>)> item,
                            absl::AnyInvocable<void(absl::StatusOr<std::string>)> done) = 0;

  // Streams the changes after a resourceVersion, with bookmarks. Never throttled.
  virtual net::Pending Watch(const WatchRequest& request, WatchCallbacks callbacks) = 0;

  // For when time matters more than CPU. See net::HttpClient::ReadPromptly.
  virtual void ReadPromptly() {}

  virtual net::EventLoop& loop() const = 0;
  virtual ClientStats stats() const = 0;

  // Each feed registers itself here, so none is missing from the metrics. The totals outlast it.
  FeedStats& RegisterFeed(std::string name) { return feeds_.emplace_back(std::move(name)); }
  const std::deque<FeedStats>& feeds() const { return feeds_; }

 private:
  std::deque<FeedStats> feeds_;
};

}  // namespace vpa::kube
