#include "net/http_client.h"

#include <curl/curl.h>
#include <poll.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "net/handle_pool.h"
#include "net/http1_pool.h"
#include "net/read_delay.h"

namespace vpa::net {
namespace {

// Bounds the sockets that an HTTP/1.1 server costs. Further requests wait.
constexpr long kMaxConnections = 256;
constexpr absl::Duration kLongestTimeout = absl::Hours(24 * 20);  // libcurl's is 2^31 ms
constexpr curl_off_t kNoConnection = -1;
// Reads are put off unless the last one was this large.
constexpr size_t kLargeReadBytes = size_t{16} << 10;
constexpr char kAwsTokenHeader[] = "X-Amz-Security-Token";

bool IsToken(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("!#$%&'*+-.^_`|~", c);
  });
}

absl::Status ValidateRequest(const HttpRequest& request) {
  if (!IsToken(request.method) || !request.path.starts_with('/') ||
      !std::ranges::all_of(request.path, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("a request's method or path is malformed");
  }
  for (const Header& header : request.headers) RETURN_IF_ERROR(Validate(header));
  return absl::OkStatus();
}

absl::Status Dropped() { return absl::AbortedError("the connection went silent and was dropped"); }

void AppendHeader(const Header& header, StringList& list) {
  // libcurl takes "Name:" to mean "leave it out".
  list.Append(absl::StrCat(header.name, header.value.empty() ? ";" : ": ", header.value));
}

}  // namespace

absl::Status Validate(const Header& header) {
  if (!IsToken(header.name)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", absl::CHexEscape(header.name), "\" is not a header name"));
  }
  if (std::ranges::any_of(header.value,
                          [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; })) {
    return absl::InvalidArgumentError(
        absl::StrCat("the ", header.name, " header has a line break or a control character"));
  }
  return absl::OkStatus();
}

// libcurl forbids adding or removing a transfer inside its callbacks, where our callers' `head`
// and `body` run. So starts and cancellations are only noted, and Drive carries them out.
class HttpClient::Impl final : private Http1Pool::Owner {
 public:
  Impl(EventLoop& loop, HttpOptions options, HandlePool pool)
      : loop_(loop), options_(std::move(options)), pool_(std::move(pool)), tls_read_(loop.Now()) {
    CHECK(multi_ != nullptr) << "out of memory";
    brief_.emplace(loop_, static_cast<Owner&>(*this), options_.longest_read_delay);
    curl_multi_setopt(multi_, CURLMOPT_MAX_TOTAL_CONNECTIONS, kMaxConnections);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &OnSocketChange);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, &OnTimerChange);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  }

  ~Impl() override {
    probe_ = {};
    brief_.reset();
    while (!running_.empty()) Detach(*running_.begin()->second);
    curl_multi_cleanup(multi_);
  }

  Pending Start(HttpRequest request, HttpCallbacks callbacks) {
    if (absl::Status status = ValidateRequest(request); !status.ok()) {
      return loop_.After(absl::ZeroDuration(),
                         [status, done = std::move(callbacks.done)]() mutable { done(status); });
    }
    if (request.brief && pool_.endpoint().https)
      return brief_->Start(Serialize(request), request.timeout, std::move(callbacks));
    auto transfer = std::make_shared<Transfer>(*this, std::move(request), std::move(callbacks));
    NoteChange(*transfer);
    return Pending(std::move(transfer));
  }

  absl::Status SetAuthorization(std::string value) {
    Header header = {"Authorization", std::move(value)};
    RETURN_IF_ERROR(Validate(header));
    authorization_ = std::move(header);
    return absl::OkStatus();
  }

  absl::Status SetClientCertificate(std::string certificate_pem, std::string key_pem) {
    TlsOptions tls = pool_.tls();
    tls.client_certificate = {.data = std::move(certificate_pem)};
    tls.client_key = {.data = std::move(key_pem)};
    return pool_.SetTls(std::move(tls)).status();
  }

  absl::Status SignForAws(AwsKeys keys, std::string_view region, std::string_view service) {
    RETURN_IF_ERROR(Validate({"Authorization", absl::StrCat(keys.id, region, service)}));
    RETURN_IF_ERROR(Validate({kAwsTokenHeader, keys.session_token}));
    aws_keys_ = std::move(keys);
    aws_scope_ = absl::StrCat("aws:amz:", region, ":", service);
    return absl::OkStatus();
  }

  bool ReloadTls() {
    tls_read_ = loop_.Now();
    const absl::StatusOr<bool> changed = pool_.SetTls(pool_.tls());
    if (!changed.ok()) {
      LOG_EVERY_N_SEC(WARNING, 300) << changed.status().message() << "; keeping the old one";
      return false;
    }
    LOG_IF(INFO, *changed) << "Loaded new TLS certificates for " << pool_.endpoint().Url();
    return *changed;
  }

  void ReadPromptly() {
    read_delay_.Shorten();
    brief_->read_delay().Shorten();
  }

  int64_t connection_drops() const { return connection_drops_; }

 private:
  struct Transfer : Operation {
    Transfer(Impl& owner, HttpRequest what, HttpCallbacks handlers)
        : client(owner), request(std::move(what)), callbacks(std::move(handlers)) {}
    void OnCancel() override { client.NoteChange(*this); }
    void Complete(absl::Status status) {
      connected ? Finish(connected, std::move(status)) : Finish(callbacks.done, std::move(status));
    }
    void HandOver() { Finish(connected, std::move(handle)); }

    Impl& client;
    HttpRequest request;
    HttpCallbacks callbacks;
    Http1Pool::Connected connected;  // in place of those, if it is only to connect
    std::unique_ptr<Handle> handle;  // while libcurl has the transfer
    StringList headers;
    absl::Status refusal;  // from `body`
    bool has_head = false;
    curl_off_t connection = kNoConnection;
    SteadyTime heard;  // when its connection last gave a sign of life; only if endless
  };

  std::string Serialize(const HttpRequest& request) const {
    constexpr size_t kUsualHeadBytes = 2048;  // most of it a token
    std::string message;
    message.reserve(kUsualHeadBytes + request.body.size());
    absl::StrAppend(&message, request.method, " ", pool_.endpoint().path, request.path,
                    " HTTP/1.1\r\n");
    ForEachHeader(request, [&](const Header& header) {
      absl::StrAppend(&message, header.name, ": ", header.value, "\r\n");
    });
    absl::StrAppend(&message, "Content-Length: ", request.body.size(), "\r\n\r\n", request.body);
    return message;
  }

  void ForEachHeader(const HttpRequest& request,
                     absl::FunctionRef<void(const Header&)> visit) const {
    std::ranges::for_each(options_.headers, visit);
    std::ranges::for_each(request.headers, visit);
    if (!authorization_.value.empty()) visit(authorization_);
  }

  Pending Connect(absl::Duration timeout, Http1Pool::Connected done) override {
    auto transfer = std::make_shared<Transfer>(*this, HttpRequest{.path = "/", .timeout = timeout},
                                               HttpCallbacks());
    transfer->connected = std::move(done);
    NoteChange(*transfer);
    return Pending(std::move(transfer));
  }

  bool IsCurrent(const Handle& handle) override {
    if (loop_.Since(tls_read_) >= options_.tls_max_age) ReloadTls();
    return handle.tls.get() == &pool_.tls();
  }

  void OnNoReply(const absl::Status& status, absl::Duration timeout) override {
    ReloadTls();
    if (absl::IsDeadlineExceeded(status)) OnTimeout(timeout);
  }

  void NoteChange(Transfer& transfer) {
    changed_.push_back(std::static_pointer_cast<Transfer>(transfer.shared_from_this()));
    if (!next_drive_.active()) next_drive_ = loop_.After(absl::ZeroDuration(), [this] { Drive(); });
  }

  void Drive(curl_socket_t socket = CURL_SOCKET_TIMEOUT, int events = 0) {
    next_drive_ = {};
    for (const std::shared_ptr<Transfer>& transfer : std::exchange(changed_, {})) {
      if (transfer->active()) {
        Attach(transfer);
      } else if (transfer->handle) {
        Detach(*transfer);
      }
    }
    if (socket != CURL_SOCKET_TIMEOUT) received_ = 0;
    int count = 0;
    curl_multi_socket_action(multi_, socket, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      if (message->msg == CURLMSG_DONE) OnDone(message->easy_handle, message->data.result);
    }
  }

  void Attach(const std::shared_ptr<Transfer>& transfer) {
    if (loop_.Since(tls_read_) >= options_.tls_max_age) ReloadTls();
    const HttpRequest& request = transfer->request;
    StringList& headers = transfer->headers;
    ForEachHeader(request, [&](const Header& header) { AppendHeader(header, headers); });
    headers.Append("Expect:");

    transfer->handle = pool_.Take();
    CURL* curl = transfer->handle->curl.get();
    curl_easy_setopt(curl, CURLOPT_URL, absl::StrCat(pool_.url(), request.path).c_str());
    if (transfer->connected) {
      curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
      curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
      curl_easy_setopt(curl, CURLOPT_PIPEWAIT, 0L);
    }
    if (!aws_scope_.empty()) Sign(curl, headers);
    if (request.method == "GET") {
      // A signature would otherwise cover the body of the handle's last request.
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, nullptr);
      curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    } else {
      curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                       static_cast<curl_off_t>(request.body.size()));
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     absl::ToInt64Milliseconds(
                         std::clamp(request.timeout, absl::Milliseconds(1), kLongestTimeout)));
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &OnHeaderLine);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer.get());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &OnBody);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer.get());
    CHECK_EQ(curl_multi_add_handle(multi_, curl), CURLM_OK);
    running_.emplace(curl, transfer);

    if (request.endless && !options_.liveness.probe_path.empty()) {
      transfer->heard = loop_.Now();
      endless_.push_back(transfer.get());
      if (!probe_.active()) AwaitSilence();
    }
  }

  void Sign(CURL* curl, StringList& headers) const {
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, aws_scope_.c_str());
    curl_easy_setopt(curl, CURLOPT_USERNAME, aws_keys_.id.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, aws_keys_.secret.c_str());
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 0L);  // libcurl signs only normalized paths
    if (!aws_keys_.session_token.empty()) {
      AppendHeader({kAwsTokenHeader, aws_keys_.session_token}, headers);
    }
  }

  // Takes the transfer back from libcurl.
  std::shared_ptr<Transfer> Detach(Transfer& transfer) {
    CURL* curl = transfer.handle->curl.get();
    curl_multi_remove_handle(multi_, curl);
    if (!transfer.connected) pool_.Return(std::move(transfer.handle));
    transfer.handle.reset();
    std::erase(endless_, &transfer);
    return std::move(running_.extract(curl).mapped());
  }

  void OnDone(CURL* curl, CURLcode code) {
    Transfer& transfer = *running_.at(curl);
    // The handle stays with libcurl, which would otherwise close its connection.
    if (transfer.connected && transfer.active() && code == CURLE_OK)
      return running_.extract(curl).mapped()->HandOver();
    ++totals_.replies;
    absl::Status status = transfer.refusal;
    status.Update(transfer.handle->Outcome(code));
    if (!transfer.has_head) status.Update(absl::UnavailableError("the reply has no headers"));
    const std::shared_ptr<Transfer> keep = Detach(transfer);
    if (code != CURLE_OK && !transfer.has_head) ReloadTls();
    if (code == CURLE_OPERATION_TIMEDOUT) OnTimeout(transfer.request.timeout);
    transfer.Complete(std::move(status));
  }

  // A slow answer on a connection that others are still heard on is no reason to drop it.
  void OnTimeout(absl::Duration timeout) {
    if (!multiplexed_ || loop_.Since(heard_) > timeout / 2) DropConnections();
  }

  void DropConnections() {
    ++connection_drops_;
    LOG_EVERY_N_SEC(WARNING, 60) << "No answer from " << pool_.endpoint().Url()
                                 << " in time; reconnecting";
    curl_multi_setopt(multi_, CURLMOPT_NETWORK_CHANGED, long{CURLMNWC_CLEAR_ALL});
    Abort([](const Transfer&) { return true; });
    brief_->Abort(Dropped());
  }

  void Abort(absl::FunctionRef<bool(const Transfer&)> selected) {
    std::vector<std::shared_ptr<Transfer>> aborted;
    for (const auto& [curl, transfer] : running_) {
      if (selected(*transfer)) aborted.push_back(transfer);
    }
    for (const auto& transfer : aborted) Detach(*transfer);
    for (const auto& transfer : aborted) transfer->Complete(Dropped());
  }

  // Probes as soon as the connection of an endless transfer has been silent for too long.
  void AwaitSilence() {
    if (endless_.empty()) return;
    const Liveness& liveness = options_.liveness;
    const SteadyTime oldest = std::ranges::min(endless_, {}, &Transfer::heard)->heard;
    if (const absl::Duration left = liveness.silence - loop_.Since(oldest);
        left > absl::ZeroDuration()) {
      probe_ = loop_.After(left, [this] { AwaitSilence(); });
      return;
    }
    const SteadyTime limit = loop_.Now() - absl::ToChronoNanoseconds(liveness.silence);
    probe_ = Start({.path = liveness.probe_path, .timeout = liveness.timeout},
                   {.done = [this, limit](const absl::Status&) {
                     // The probe cannot vouch for a connection that it did not use, which under
                     // HTTP/1.1 is every one that is busy.
                     Abort([&](const Transfer& transfer) {
                       return transfer.request.endless && transfer.heard <= limit;
                     });
                     AwaitSilence();
                   }});
  }

  void Heard(const Transfer& transfer) {
    heard_ = loop_.Now();
    for (Transfer* other : endless_) {
      if (other->connection == transfer.connection) other->heard = heard_;
    }
  }

  static size_t OnHeaderLine(char* data, size_t, size_t size, void* context) {
    Transfer& transfer = *static_cast<Transfer*>(context);
    const bool last = size > 0 && (data[0] == '\r' || data[0] == '\n');
    if (!last || transfer.has_head || !transfer.active()) return size;
    CURL* curl = transfer.handle->curl.get();
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) return size;
    transfer.has_head = true;
    long version = 0;
    curl_easy_getinfo(curl, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(curl, CURLINFO_CONN_ID, &transfer.connection);
    transfer.client.multiplexed_ = version >= CURL_HTTP_VERSION_2_0;
    transfer.client.Heard(transfer);
    const auto find = [curl](const char* name) -> std::string_view {
      curl_header* header = nullptr;
      return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                     : "";
    };
    if (transfer.callbacks.head) transfer.callbacks.head({static_cast<int>(status), find});
    return size;
  }

  static size_t OnBody(char* data, size_t, size_t size, void* context) {
    Transfer& transfer = *static_cast<Transfer*>(context);
    transfer.client.Heard(transfer);
    transfer.client.received_ += size;
    transfer.client.totals_.bytes += size;
    if (transfer.active() && transfer.callbacks.body && transfer.refusal.ok()) {
      transfer.refusal = transfer.callbacks.body({data, size});
    }
    return transfer.refusal.ok() ? size : CURL_WRITEFUNC_ERROR;
  }

  static int OnSocketChange(CURL*, curl_socket_t socket, int what, void* context, void*) {
    Impl& self = *static_cast<Impl*>(context);
    if (what == CURL_POLL_REMOVE) {
      self.sockets_.erase(socket);
      return 0;
    }
    self.Watch(socket, (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0));
    return 0;
  }

  void Watch(curl_socket_t socket, int events) {
    sockets_[socket] = {events, loop_.WhenReady(socket, events, [this, socket](int ready) {
                          if (ready == POLLIN && received_ < kLargeReadBytes && !just_delayed_)
                            return DelayReads();
                          Drive(socket, (ready & (POLLIN | POLLHUP) ? CURL_CSELECT_IN : 0) |
                                            (ready & POLLOUT ? CURL_CSELECT_OUT : 0) |
                                            (ready & POLLERR ? CURL_CSELECT_ERR : 0));
                        })};
  }

  // One reply comes as several packets. So while little arrives, reading is put off on all sockets.
  void DelayReads() {
    for (auto& [fd, socket] : sockets_) socket.watcher = {};
    if (delayed_read_.active()) return;
    const size_t awaited = std::ranges::count_if(
        running_, [](const auto& entry) { return !entry.second->request.endless; });
    delayed_read_ = loop_.After(read_delay_.For(awaited), [this, awaited, before = totals_] {
      for (const auto& [fd, socket] : sockets_) Watch(fd, socket.events);
      just_delayed_ = true;  // for one poll
      delayed_read_ = loop_.After(absl::ZeroDuration(), [this, awaited, before] {
        just_delayed_ = false;
        read_delay_.Note(awaited, totals_.replies - before.replies, totals_.bytes - before.bytes);
      });
    });
  }

  static int OnTimerChange(CURLM*, long milliseconds, void* context) {
    Impl& self = *static_cast<Impl*>(context);
    self.timer_ =
        milliseconds < 0
            ? Pending()
            : self.loop_.After(absl::Milliseconds(milliseconds), [&self] { self.Drive(); });
    return 0;
  }

  EventLoop& loop_;
  const HttpOptions options_;
  HandlePool pool_;
  SteadyTime tls_read_;
  Header authorization_;
  AwsKeys aws_keys_;
  std::string aws_scope_;  // empty: requests are not signed

  CURLM* const multi_ = curl_multi_init();
  struct Socket {
    int events = 0;
    Pending watcher;
  };
  absl::flat_hash_map<curl_socket_t, Socket> sockets_;
  ReadDelay read_delay_{options_.longest_read_delay};
  Pending delayed_read_;
  struct {
    size_t replies = 0;
    size_t bytes = 0;
  } totals_;
  bool just_delayed_ = false;
  size_t received_ = 0;  // body bytes since a socket was last ready
  Pending timer_;
  Pending next_drive_;
  std::vector<std::shared_ptr<Transfer>> changed_;  // started or cancelled since the last Drive
  absl::flat_hash_map<CURL*, std::shared_ptr<Transfer>> running_;

  std::optional<Http1Pool> brief_;  // its handles must go before `multi_` does

  std::vector<Transfer*> endless_;
  Pending probe_;  // the probe, or the wait for it
  SteadyTime heard_;
  bool multiplexed_ = false;
  int64_t connection_drops_ = 0;
};

absl::StatusOr<std::unique_ptr<HttpClient>> HttpClient::Create(EventLoop& loop,
                                                               HttpOptions options) {
  for (const Header& header : options.headers) RETURN_IF_ERROR(Validate(header));
  ASSIGN_OR_RETURN(HandlePool pool, HandlePool::Create(options));
  const auto is_host = [](const Header& header) {
    return absl::EqualsIgnoreCase(header.name, "Host");
  };
  if (std::ranges::none_of(options.headers, is_host))
    options.headers.push_back({"Host", pool.endpoint().Authority()});
  options.tls = {};  // the pool has it
  return std::unique_ptr<HttpClient>(
      new HttpClient(std::make_unique<Impl>(loop, std::move(options), std::move(pool))));
}

HttpClient::HttpClient(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
HttpClient::~HttpClient() = default;

Pending HttpClient::Start(HttpRequest request, HttpCallbacks callbacks) {
  return impl_->Start(std::move(request), std::move(callbacks));
}

absl::Status HttpClient::SetAuthorization(std::string value) {
  return impl_->SetAuthorization(std::move(value));
}

absl::Status HttpClient::SetClientCertificate(std::string certificate_pem, std::string key_pem) {
  return impl_->SetClientCertificate(std::move(certificate_pem), std::move(key_pem));
}

absl::Status HttpClient::SignForAws(AwsKeys keys, std::string_view region,
                                    std::string_view service) {
  return impl_->SignForAws(std::move(keys), region, service);
}

bool HttpClient::ReloadTls() { return impl_->ReloadTls(); }

void HttpClient::ReadPromptly() { impl_->ReadPromptly(); }

int64_t HttpClient::connection_drops() const { return impl_->connection_drops(); }

}  // namespace vpa::net
