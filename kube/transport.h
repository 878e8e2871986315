// Gets one request through to the API server: throttling, credentials and retries.
// Internal to Client.
#pragma once

#include <deque>
#include <memory>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/credentials.h"
#include "kube/token_bucket.h"
#include "kube/value.h"
#include "net/event_loop.h"
#include "net/http_client.h"

namespace vpa::kube {

// The shape of the reply that a request expects.
enum class Shape : uint8_t { kObject, kList, kWatch };

// Only a successful reply reaches `begin` and `body`, and nothing is retried once it has begun.
struct ReplyCallbacks {
  absl::AnyInvocable<void(Encoding)> begin;
  absl::AnyInvocable<absl::Status(std::string_view chunk)> body;
  absl::AnyInvocable<void(absl::Status)> done;
};

class Transport {
 public:
  static absl::StatusOr<std::unique_ptr<Transport>> Create(net::EventLoop& loop, Config config,
                                                           const ClientOptions& options);

  net::Pending Start(Request request, Shape shape, ReplyCallbacks callbacks);

  net::EventLoop& loop() const { return loop_; }
  // One serves every reply, since a Value lives only for a callback and callbacks never nest.
  Document& document() { return document_; }
  ClientStats stats() const;

 private:
  class Call;

  Transport(net::EventLoop& loop, RateLimit limit) : loop_(loop), bucket_(limit) {}
  void ReleaseThrottled();

  net::EventLoop& loop_;
  std::unique_ptr<net::HttpClient> http_;
  std::unique_ptr<Credentials> credentials_;
  Document document_;
  ClientStats stats_;
  TokenBucket bucket_;
  std::deque<std::weak_ptr<Call>> throttled_;
  net::Pending next_token_;
};

}  // namespace vpa::kube
