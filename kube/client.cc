#include "kube/client.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "kube/credentials.h"
#include "kube/path.h"
#include "kube/splitter.h"
#include "net/http_client.h"

namespace vpa::kube {
namespace {

constexpr int kMaxRetryAfters = 10;
constexpr absl::Duration kLongestRetryAfter = absl::Minutes(1);
constexpr size_t kMaxFailureBytes = size_t{256} << 10;
// How long past its timeoutSeconds a watch may stay open.
constexpr absl::Duration kWatchGrace = absl::Seconds(30);

// The shape of the reply that a request expects.
enum class Shape : uint8_t { kObject, kList, kWatch };

std::string MetadataAs(std::string_view kind) {
  return absl::StrFormat(
      "application/vnd.kubernetes.protobuf;as=%1$s;g=meta.k8s.io;v=v1,"
      "application/json;as=%1$s;g=meta.k8s.io;v=v1,application/json",
      kind);
}

std::string AcceptHeader(Accept accept, Shape shape) {
  static const std::string kMetadata = MetadataAs("PartialObjectMetadata");
  static const std::string kMetadataList = MetadataAs("PartialObjectMetadataList");
  switch (accept) {
    case Accept::kJson:
      break;
    case Accept::kProtobuf:
      return "application/vnd.kubernetes.protobuf,application/json";
    case Accept::kMetadata:
      return shape == Shape::kList ? kMetadataList : kMetadata;
    case Accept::kDiscovery:
      return "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
             "application/json";
  }
  return std::string(kJsonType);
}

// Only a successful reply reaches `begin` and `body`, and nothing is retried once it has begun.
struct ReplyCallbacks {
  absl::AnyInvocable<void(Encoding)> begin;
  absl::AnyInvocable<absl::Status(std::string_view chunk)> body;
  absl::AnyInvocable<void(absl::Status)> done;
};

// Gets each request through to the API server: throttling, credentials and retries.
class Transport final : public Client {
 public:
  static absl::StatusOr<std::unique_ptr<Transport>> Create(net::EventLoop& loop, Config config,
                                                           const ClientOptions& options);

  net::Pending Send(Request request, absl::AnyInvocable<void(absl::StatusOr<Value>)> done) override;
  net::Pending List(ListRequest request, absl::AnyInvocable<void(absl::StatusOr<Value>)> item,
                    absl::AnyInvocable<void(absl::StatusOr<std::string>)> done) override;
  net::Pending Watch(const WatchRequest& request, WatchCallbacks callbacks) override;
  void ReadPromptly() override { http_->ReadPromptly(); }
  net::EventLoop& loop() const override { return loop_; }
  ClientStats stats() const override;

  net::Pending Start(Request request, Shape shape, ReplyCallbacks callbacks);
  // One serves every reply, since a Value lives only for a callback and callbacks never nest.
  Document& document() { return document_; }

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
                                .body = request_.body,
                                .timeout = request_.timeout,
                                .endless = shape_ == Shape::kWatch,
                                .brief = request_.method == "PATCH"};
    request.headers.reserve(2);
    request.headers.push_back({"Accept", AcceptHeader(request_.accept, shape_)});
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
  ASSIGN_OR_RETURN(transport->http_, net::HttpClient::Create(
                                         loop, {.base_url = config.server,
                                                .tls = config.tls,
                                                .proxy_url = config.proxy_url,
                                                .headers = {{"User-Agent", options.user_agent}},
                                                .liveness = options.liveness,
                                                .longest_read_delay = options.longest_read_delay}));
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

class Sending : public net::Operation {
 public:
  Sending(Transport& transport, Request request,
          absl::AnyInvocable<void(absl::StatusOr<Value>)> done)
      : document_(transport.document()), done_(std::move(done)) {
    call_ = transport.Start(std::move(request), Shape::kObject,
                            {.begin = [this](Encoding encoding) { encoding_ = encoding; },
                             .body = [this](std::string_view chunk) { return Add(chunk); },
                             .done = [this](const absl::Status& status) { OnDone(status); }});
  }

 private:
  absl::Status Add(std::string_view chunk) {
    if (body_.size() + chunk.size() > kMaxReplyBytes) {
      return absl::DataLossError(
          absl::StrCat("the reply is larger than the limit of ", kMaxReplyBytes >> 20, " MiB"));
    }
    body_.append(chunk);
    return absl::OkStatus();
  }

  void OnDone(const absl::Status& status) {
    // The caller may keep its handle for long; that should not keep the request or the reply.
    const std::string body = std::move(body_);
    absl::StatusOr<Value> result = status.ok() ? ParseReply(document_, encoding_, body) : status;
    call_ = {};
    Finish(done_, std::move(result));
  }

  Document& document_;
  absl::AnyInvocable<void(absl::StatusOr<Value>)> done_;
  Encoding encoding_ = Encoding::kJson;
  std::string body_;
  net::Pending call_;
};

class Listing : public net::Operation {
 public:
  Listing(Transport& transport, ListRequest request,
          absl::AnyInvocable<void(absl::StatusOr<Value>)> item,
          absl::AnyInvocable<void(absl::StatusOr<std::string>)> done)
      : transport_(transport),
        request_(std::move(request)),
        item_(std::move(item)),
        done_(std::move(done)) {
    FetchPage();
  }

 private:
  void FetchPage() {
    std::string path = request_.path;
    if (request_.page_size > 0) path = WithQuery(path, "limit", absl::StrCat(request_.page_size));
    if (!token_.empty()) path = WithQuery(path, "continue", token_);
    call_ = transport_.Start({.path = std::move(path),
                              .accept = request_.accept,
                              .timeout = request_.timeout,
                              .throttle = request_.throttle},
                             Shape::kList,
                             {.begin =
                                  [this](Encoding encoding) {
                                    encoding_ = encoding;
                                    splitter_ = ListSplitter::For(encoding);
                                  },
                              .body = [this](std::string_view chunk) { return Add(chunk); },
                              .done = [this](const absl::Status& status) { OnPage(status); }});
  }

  absl::Status Add(std::string_view chunk) {
    const auto keep = shared_from_this();
    bytes_ += static_cast<int64_t>(chunk.size());
    if (bytes_ > kMaxListBytes) {
      return absl::DataLossError(
          absl::StrCat("the list is larger than the limit of ", kMaxListBytes >> 30, " GiB"));
    }
    return splitter_->Add(chunk, [this](std::string_view bytes) {
      if (!active()) return;
      const absl::StatusOr<Value> item = transport_.document().Parse(encoding_, bytes);
      item_(item);
      // Faults in protobuf show only once it has been read.
      const absl::Status status = item.ok() ? item->status() : item.status();
      if (absl::IsDataLoss(status)) corruption_.Update(WithContext("an item of the list", status));
    });
  }

  void OnPage(const absl::Status& status) {
    absl::StatusOr<ListMeta> meta = status.ok() ? splitter_->Finish() : status;
    splitter_.reset();
    if (!meta.ok()) return Finish(done_, std::move(meta).status());
    if (meta->continue_token.empty()) {
      if (!corruption_.ok()) return Finish(done_, absl::Status(corruption_));
      return Finish(done_, std::move(meta->resource_version));
    }
    if (meta->continue_token == token_ || ++pages_ >= kMaxListPages) {
      return Finish(done_, absl::DataLossError("the list's pages do not come to an end"));
    }
    token_ = std::move(meta->continue_token);
    FetchPage();
  }

  Transport& transport_;
  const ListRequest request_;
  absl::AnyInvocable<void(absl::StatusOr<Value>)> item_;
  absl::AnyInvocable<void(absl::StatusOr<std::string>)> done_;
  Encoding encoding_ = Encoding::kJson;
  std::unique_ptr<ListSplitter> splitter_;
  std::string token_;
  int pages_ = 0;
  int64_t bytes_ = 0;
  absl::Status corruption_;
  net::Pending call_;
};

class Watching : public net::Operation {
 public:
  Watching(Transport& transport, const WatchRequest& request, WatchCallbacks callbacks)
      : document_(transport.document()), callbacks_(std::move(callbacks)) {
    std::string path = WithQuery(request.path, "watch", "true");
    absl::StrAppend(
        &path, "&allowWatchBookmarks=true&resourceVersion=", Escape(request.resource_version),
        "&timeoutSeconds=", std::max<int64_t>(absl::ToInt64Seconds(request.duration), 1));
    call_ = transport.Start({.path = std::move(path),
                             .accept = request.accept,
                             .timeout = request.duration + kWatchGrace,
                             .throttle = false},
                            Shape::kWatch,
                            {.begin = [this](Encoding encoding) { Begin(encoding); },
                             .body = [this](std::string_view chunk) { return Add(chunk); },
                             .done = [this](const absl::Status& status) { OnDone(status); }});
  }

 private:
  void Begin(Encoding encoding) {
    const auto keep = shared_from_this();
    encoding_ = encoding;
    splitter_ = WatchSplitter::For(encoding);
    callbacks_.accepted();
  }

  absl::Status Add(std::string_view chunk) {
    const auto keep = shared_from_this();
    fault_.Update(splitter_->Add(chunk, [this](std::string_view frame) {
      if (!active() || !fault_.ok()) return;
      const absl::StatusOr<WatchEvent> event = WatchEvent::Parse(document_, encoding_, frame);
      fault_ = event.status();
      if (event.ok()) callbacks_.event(*event);
    }));
    return fault_;
  }

  void OnDone(absl::Status status) {
    // Whole events stand, however the stream ended after them.
    if (splitter_ && fault_.ok()) {
      if (absl::IsAborted(status)) {
        status = absl::OkStatus();  // we ended it ourselves, to move to a fresh connection
      } else if (absl::IsDataLoss(status) || (status.ok() && splitter_->mid_frame())) {
        status = absl::UnavailableError("the watch was cut short");
      }
    }
    Finish(callbacks_.done, std::move(status));
  }

  Document& document_;
  WatchCallbacks callbacks_;
  Encoding encoding_ = Encoding::kJson;
  std::unique_ptr<WatchSplitter> splitter_;
  absl::Status fault_;  // in the stream's content
  net::Pending call_;
};

net::Pending Transport::Send(Request request,
                             absl::AnyInvocable<void(absl::StatusOr<Value>)> done) {
  return net::Pending(std::make_shared<Sending>(*this, std::move(request), std::move(done)));
}

net::Pending Transport::List(ListRequest request,
                             absl::AnyInvocable<void(absl::StatusOr<Value>)> item,
                             absl::AnyInvocable<void(absl::StatusOr<std::string>)> done) {
  return net::Pending(
      std::make_shared<Listing>(*this, std::move(request), std::move(item), std::move(done)));
}

net::Pending Transport::Watch(const WatchRequest& request, WatchCallbacks callbacks) {
  return net::Pending(std::make_shared<Watching>(*this, request, std::move(callbacks)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Create(net::EventLoop& loop, const Config& config,
                                                       const ClientOptions& options) {
  return Transport::Create(loop, config, options);
}

Request Post(std::string path, std::string body) {
  return {.method = "POST", .path = std::move(path), .body = std::move(body)};
}

Request MergePatch(std::string path, std::string body) {
  return {.method = "PATCH",
          .path = std::move(path),
          .content_type = kMergePatchType,
          .body = std::move(body)};
}

}  // namespace vpa::kube
