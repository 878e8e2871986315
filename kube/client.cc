#include "kube/client.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "kube/path.h"
#include "kube/splitter.h"
#include "kube/transport.h"

namespace vpa::kube {
namespace {

// How long past its timeoutSeconds a watch may stay open.
constexpr absl::Duration kWatchGrace = absl::Seconds(30);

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

class HttpApiClient : public Client {
 public:
  explicit HttpApiClient(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  net::Pending Send(Request request,
                    absl::AnyInvocable<void(absl::StatusOr<Value>)> done) override {
    return net::Pending(
        std::make_shared<Sending>(*transport_, std::move(request), std::move(done)));
  }
  net::Pending List(ListRequest request, absl::AnyInvocable<void(absl::StatusOr<Value>)> item,
                    absl::AnyInvocable<void(absl::StatusOr<std::string>)> done) override {
    return net::Pending(std::make_shared<Listing>(*transport_, std::move(request), std::move(item),
                                                  std::move(done)));
  }
  net::Pending Watch(const WatchRequest& request, WatchCallbacks callbacks) override {
    return net::Pending(std::make_shared<Watching>(*transport_, request, std::move(callbacks)));
  }
  net::EventLoop& loop() const override { return transport_->loop(); }
  ClientStats stats() const override { return transport_->stats(); }

 private:
  std::unique_ptr<Transport> transport_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Create(net::EventLoop& loop, const Config& config,
                                                       const ClientOptions& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Transport> transport, Transport::Create(loop, config, options));
  return std::make_unique<HttpApiClient>(std::move(transport));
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
