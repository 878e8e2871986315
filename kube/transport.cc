#include "kube/transport.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "kube/wire.h"

namespace vpa::kube {
namespace {

constexpr int kMaxRetryAfters = 10;
constexpr absl::Duration kLongestRetryAfter = absl::Minutes(1);
constexpr size_t kMaxFailureBytes = size_t{256} << 10;

std::string AcceptHeader(Accept accept, Shape shape) {
  switch (accept) {
    case Accept::kJson:
      break;
    case Accept::kProtobuf:
      return "application/vnd.kubernetes.protobuf,application/json";
    case Accept::kMetadata:
      return absl::StrFormat(
          "application/vnd.kubernetes.protobuf;as=%1$s;g=meta.k8s.io;v=v1,"
          "application/json;as=%1$s;g=meta.k8s.io;v=v1,application/json",
          shape == Shape::kList ? "PartialObjectMetadataList" : "PartialObjectMetadata");
    case Accept::kDiscovery:
      return "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
             "application/json";
  }
  return std::string(kJsonType);
}

}  // namespace

class Transport::Call : public net::Operation {
 public:
  Call(Transport& transport, Request request, Shape shape, ReplyCallbacks callbacks)
      : transport_(transport),
        request_(std::move(request)),
        shape_(shape),
        callbacks_(std::move(callbacks)) {}

  // Each attempt passes through Throttle, Authenticate and Send.
  void Throttle() {
    if (!request_.throttle) return Authenticate();
    if (transport_.throttled_.size() >= kMaxThrottledRequests) {
      step_ = transport_.loop_.After(absl::ZeroDuration(), [this] {
        Finish(callbacks_.done, absl::ResourceExhaustedError(
                                    "too many requests wait their turn; raise --kube-api-qps"));
      });
      return;
    }
    transport_.throttled_.push_back(std::static_pointer_cast<Call>(shared_from_this()));
    if (!transport_.next_token_.active()) transport_.ReleaseThrottled();
  }

  void Authenticate() {
    if (transport_.credentials_->Ready()) return Send();
    step_ = transport_.credentials_->Refresh([this](const absl::Status& status) {
      if (status.ok()) return Send();
      Finish(callbacks_.done, status);
    });
  }

 private:
  // What one attempt has received.
  struct Reply {
    bool succeeded() const { return status >= 200 && status < 300; }

    int status = 0;
    Encoding encoding = Encoding::kJson;
    std::optional<absl::Duration> retry_after;
    std::string failure;   // the body, unless it succeeded
    bool refused = false;  // we stopped reading
  };

  void Send() {
    reply_ = {};
    credentials_version_ = transport_.credentials_->version();
    ++transport_.stats_.requests;
    net::HttpRequest request = {.method = std::string(request_.method),
                                .path = request_.path,
                                .headers = {{"Accept", AcceptHeader(request_.accept, shape_)}},
                                .body = request_.body,
                                .timeout = request_.timeout,
                                .endless = shape_ == Shape::kWatch};
    if (request_.method != "GET") {
      const std::string_view type = request_.content_type;
      request.headers.push_back({"Content-Type", std::string(type.empty() ? kJsonType : type)});
    }
    step_ = transport_.http_->Start(
        std::move(request), {.head = [this](const net::ResponseHead& head) { OnHead(head); },
                             .body = [this](std::string_view chunk) { return OnBody(chunk); },
                             .done = [this](const absl::Status& status) { OnDone(status); }});
  }

  void OnHead(const net::ResponseHead& head) {
    const auto keep = shared_from_this();
    reply_.status = head.status();
    reply_.encoding = EncodingOf(head.Find("Content-Type"));
    if (reply_.succeeded()) return callbacks_.begin(reply_.encoding);
    if (int64_t seconds = 0; (reply_.status == 429 || reply_.status >= 500) &&
                             absl::SimpleAtoi(head.Find("Retry-After"), &seconds)) {
      reply_.retry_after =
          std::clamp(absl::Seconds(seconds), absl::ZeroDuration(), kLongestRetryAfter);
    }
  }

  absl::Status OnBody(std::string_view chunk) {
    const auto keep = shared_from_this();
    absl::Status status;
    if (reply_.succeeded()) {
      status = callbacks_.body(chunk);
    } else if (reply_.failure.append(chunk).size() > kMaxFailureBytes) {
      status = absl::CancelledError();  // the HTTP status says enough
    }
    reply_.refused = !status.ok();
    return status;
  }

  void OnDone(const absl::Status& status) {
    if (!status.ok() && !reply_.refused) ++transport_.stats_.transport_failures;
    if (reply_.status != 0 && !reply_.succeeded()) return OnFailingStatus();
    if (reply_.refused || !(absl::IsUnavailable(status) || absl::IsAborted(status))) {
      return Finish(callbacks_.done, status);
    }
    // A write may have landed, so only a read is repeated.
    if (!reply_.succeeded() && request_.retry && request_.method == "GET" &&
        !std::exchange(reconnected_, true)) {
      return Throttle();
    }
    // Aborted would read as a 409, except at the end of a watch.
    const bool resumable = shape_ == Shape::kWatch && reply_.succeeded();
    Finish(callbacks_.done, resumable ? status : absl::UnavailableError(status.message()));
  }

  void OnFailingStatus() {
    if (reply_.status == 401) {
      ++transport_.stats_.unauthorized;
      if (!std::exchange(reauthenticated_, true) &&
          transport_.credentials_->Rejected(credentials_version_)) {
        return Throttle();
      }
    }
    if (reply_.retry_after && request_.retry && retry_afters_++ < kMaxRetryAfters) {
      ++transport_.stats_.retry_afters;
      LOG_EVERY_N_SEC(WARNING, 300) << "The API server is busy or starting (HTTP " << reply_.status
                                    << "); retrying in " << *reply_.retry_after << " as it asks";
      step_ = transport_.loop_.After(*reply_.retry_after, [this] { Throttle(); });
      return;
    }
    Finish(callbacks_.done,
           ParseFailure(transport_.document_, reply_.status, reply_.encoding, reply_.failure));
  }

  Transport& transport_;
  const Request request_;
  const Shape shape_;
  ReplyCallbacks callbacks_;
  Reply reply_;
  int64_t credentials_version_ = 0;
  int retry_afters_ = 0;
  bool reconnected_ = false;
  bool reauthenticated_ = false;
  net::Pending step_;
};

absl::StatusOr<std::unique_ptr<Transport>> Transport::Create(net::EventLoop& loop, Config config,
                                                             const ClientOptions& options) {
  if (absl::StartsWithIgnoreCase(config.server, "http://")) {
    // Credentials would travel in the clear.
    config = {.server = config.server, .proxy_url = config.proxy_url};
  }
  std::unique_ptr<Transport> transport(new Transport(loop, options.rate_limit));
  ASSIGN_OR_RETURN(transport->http_,
                   net::HttpClient::Create(loop, {.base_url = config.server,
                                                  .tls = config.tls,
                                                  .proxy_url = config.proxy_url,
                                                  .headers = {{"User-Agent", options.user_agent}},
                                                  .liveness = options.liveness}));
  ASSIGN_OR_RETURN(transport->credentials_, Credentials::Create(loop, *transport->http_, config));
  return transport;
}

net::Pending Transport::Start(Request request, Shape shape, ReplyCallbacks callbacks) {
  auto call = std::make_shared<Call>(*this, std::move(request), shape, std::move(callbacks));
  call->Throttle();
  return net::Pending(std::move(call));
}

ClientStats Transport::stats() const {
  ClientStats stats = stats_;
  stats.connection_drops = http_->connection_drops();
  return stats;
}

void Transport::ReleaseThrottled() {
  for (; !throttled_.empty(); throttled_.pop_front()) {
    const std::shared_ptr<Call> call = throttled_.front().lock();
    if (!call || !call->active()) continue;
    if (const absl::Duration wait = bucket_.TryTake(loop_.Now()); wait > absl::ZeroDuration()) {
      next_token_ = loop_.After(wait, [this] { ReleaseThrottled(); });
      return;
    }
    call->Authenticate();
  }
}

}  // namespace vpa::kube
