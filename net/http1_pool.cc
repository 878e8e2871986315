#include "net/http1_pool.h"

#include <curl/curl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "net/reply_parser.h"

namespace vpa::net {
namespace {

// A connection that has been idle this long may have been closed, so that is checked first.
constexpr absl::Duration kIdleUntilChecked = absl::Seconds(1);
// The API server closes one after 90 s, and could be doing so just as a request is sent.
constexpr absl::Duration kLongestIdle = absl::Seconds(80);

}  // namespace

struct Http1Pool::Exchange : Operation {
  void Complete(absl::Status status) { Finish(callbacks.done, std::move(status)); }

  std::string message;
  size_t sent = 0;
  bool late = false;  // it was not answered by its first read
  absl::Duration timeout;
  HttpCallbacks callbacks;
  ReplyParser reply{kMaxReplyBytes};
  Connection* connection = nullptr;
  Pending deadline;  // runs on if it is cancelled, since its connection is not free until the reply
};

struct Http1Pool::Connection {
  bool idle() const { return exchange == nullptr; }
  bool awaits_reply() const { return !idle() && exchange->sent == exchange->message.size(); }

  std::unique_ptr<Handle> handle;  // null while it connects
  curl_socket_t socket = CURL_SOCKET_BAD;
  std::shared_ptr<Exchange> exchange;
  SteadyTime idle_since;
  Pending step;  // connecting, or waiting for the socket
};

Http1Pool::Http1Pool(EventLoop& loop, Owner& owner, absl::Duration longest_read_delay)
    : loop_(loop), owner_(owner), read_delay_(longest_read_delay) {}

Http1Pool::~Http1Pool() = default;

Pending Http1Pool::Start(std::string message, absl::Duration timeout, HttpCallbacks callbacks) {
  auto exchange = std::make_shared<Exchange>();
  exchange->message = std::move(message);
  exchange->timeout = timeout;
  exchange->callbacks = std::move(callbacks);
  exchange->deadline = loop_.After(timeout, [this, own = exchange.get()] { OnTimeout(*own); });
  waiting_.push_back(exchange);
  DispatchSoon();  // this may be inside a callback of libcurl's
  return Pending(std::move(exchange));
}

void Http1Pool::Abort(const absl::Status& status) {
  std::vector<std::shared_ptr<Exchange>> aborted;
  while (!connections_.empty()) aborted.push_back(Release(connections_.front(), /*keep=*/false));
  for (const auto& exchange : aborted) {
    if (exchange) exchange->Complete(status);
  }
}

void Http1Pool::DispatchSoon() {
  if (!next_dispatch_.active() && !waiting_.empty())
    next_dispatch_ = loop_.After(absl::ZeroDuration(), [this] { Dispatch(); });
}

void Http1Pool::Dispatch() {
  std::erase_if(connections_, [&](Connection& one) { return one.idle() && !MayReuse(one); });
  while (!waiting_.empty()) {
    if (!waiting_.front()->active()) {
      waiting_.front()->deadline = {};
      waiting_.pop_front();
      continue;
    }
    const auto idle = std::ranges::find_if(connections_, &Connection::idle);
    if (idle == connections_.end() && connections_.size() == kMaxConnections) return;
    Connection& connection = idle != connections_.end() ? *idle : connections_.emplace_back();
    connection.exchange = std::move(waiting_.front());
    connection.exchange->connection = &connection;
    waiting_.pop_front();
    connection.handle ? Send(connection) : Connect(connection);
  }
}

bool Http1Pool::MayReuse(Connection& connection) {
  const absl::Duration idle = loop_.Since(connection.idle_since);
  if (idle > kLongestIdle || !owner_.IsCurrent(*connection.handle)) return false;
  char byte = 0;
  size_t count = 0;
  return idle < kIdleUntilChecked ||
         curl_easy_recv(connection.handle->curl.get(), &byte, 1, &count) == CURLE_AGAIN;
}

void Http1Pool::Connect(Connection& connection) {
  connection.step = owner_.Connect(
      connection.exchange->timeout,
      [this, &connection](absl::StatusOr<std::unique_ptr<Handle>> handle) {
        if (!handle.ok()) return Release(connection, /*keep=*/false)->Complete(handle.status());
        connection.handle = *std::move(handle);
        curl_easy_getinfo(connection.handle->curl.get(), CURLINFO_ACTIVESOCKET, &connection.socket);
        if (connection.exchange->active()) return Send(connection);
        Release(connection, /*keep=*/false);  // libcurl may close one that has not been used
      });
}

void Http1Pool::Send(Connection& connection) {
  Exchange& exchange = *connection.exchange;
  while (!connection.awaits_reply()) {
    const std::string_view rest = std::string_view(exchange.message).substr(exchange.sent);
    size_t count = 0;
    const CURLcode code =
        curl_easy_send(connection.handle->curl.get(), rest.data(), rest.size(), &count);
    if (code == CURLE_AGAIN) {
      connection.step = loop_.WhenReady(connection.socket, POLLOUT,
                                        [this, &connection](int) { Send(connection); });
      return;
    }
    if (code != CURLE_OK) return Fail(connection, connection.handle->Outcome(code));
    exchange.sent += count;
  }
  connection.step = {};
  ReadWithin(read_delay_.For(1));
}

void Http1Pool::ReadWithin(absl::Duration delay) {
  if (next_read_.active() && -loop_.Since(next_read_due_) <= delay) return;
  next_read_due_ = loop_.Now() + absl::ToChronoNanoseconds(delay);
  next_read_ = loop_.After(delay, [this] { ReadAll(); });
}

void Http1Pool::ReadAll() {
  // A callback may close any connection, which its exchange then no longer points to.
  std::vector<std::shared_ptr<Exchange>> awaited;
  for (const Connection& connection : connections_) {
    if (connection.awaits_reply()) awaited.push_back(connection.exchange);
  }
  // One that hangs is counted once, so that it does not slow the others down.
  size_t first_reads = 0;
  size_t answered = 0;
  for (const auto& exchange : awaited) {
    const bool first = !std::exchange(exchange->late, true);
    first_reads += first ? 1 : 0;
    Connection* const connection = exchange->connection;
    if (connection == nullptr || Read(*connection)) {
      answered += first ? 1 : 0;
    } else if (!connection->step.active()) {
      connection->step = loop_.WhenReady(connection->socket, POLLIN, [this, connection](int) {
        connection->step = {};
        ReadWithin(ReadDelay::kShortest);
      });
    }
  }
  read_delay_.Note(first_reads, answered, /*bytes=*/0);
}

bool Http1Pool::Read(Connection& connection) {
  ReplyParser& reply = connection.exchange->reply;
  std::array<char, CURL_MAX_WRITE_SIZE> buffer;
  while (!reply.done()) {
    size_t count = 0;
    const CURLcode code =
        curl_easy_recv(connection.handle->curl.get(), buffer.data(), buffer.size(), &count);
    if (code == CURLE_AGAIN) return false;
    absl::Status status = connection.handle->Outcome(code);
    if (status.ok()) status = count > 0 ? reply.Add({buffer.data(), count}) : reply.End();
    if (!status.ok()) {
      Fail(connection, status);
      return true;
    }
  }
  Deliver(connection);
  return true;
}

void Http1Pool::Deliver(Connection& connection) {
  const std::shared_ptr<Exchange> exchange =
      Release(connection, connection.exchange->reply.keeps_alive());
  const ReplyParser& reply = exchange->reply;
  HttpCallbacks& callbacks = exchange->callbacks;
  const auto find = [&](const char* name) { return reply.Find(name); };
  if (exchange->active() && callbacks.head) callbacks.head(ResponseHead(reply.status(), find));
  const bool wanted = exchange->active() && callbacks.body && !reply.body().empty();
  exchange->Complete(wanted ? callbacks.body(reply.body()) : absl::OkStatus());
}

void Http1Pool::OnTimeout(Exchange& exchange) {
  const absl::Status status = absl::DeadlineExceededError("the server did not answer in time");
  if (exchange.connection != nullptr) return Fail(*exchange.connection, status);
  exchange.Complete(status);
}

void Http1Pool::Fail(Connection& connection, const absl::Status& status) {
  const std::shared_ptr<Exchange> exchange = Release(connection, /*keep=*/false);
  // What broke this one has probably broken those too.
  std::erase_if(connections_, [](const Connection& one) { return one.idle(); });
  owner_.OnNoReply(status, exchange->timeout);
  exchange->Complete(status);
}

std::shared_ptr<Http1Pool::Exchange> Http1Pool::Release(Connection& connection, bool keep) {
  std::shared_ptr<Exchange> exchange = std::move(connection.exchange);
  if (exchange) {
    exchange->connection = nullptr;
    exchange->deadline = {};
  }
  connection.step = {};
  connection.idle_since = loop_.Now();
  if (!keep) connections_.remove_if([&](const Connection& one) { return &one == &connection; });
  DispatchSoon();
  return exchange;
}

}  // namespace vpa::net
