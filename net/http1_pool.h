// Keep-alive HTTP/1.1 connections for brief requests. Internal to the HTTP client.
#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/event_loop.h"
#include "net/handle_pool.h"
#include "net/http_message.h"
#include "net/read_delay.h"

namespace vpa::net {

// Setting up and ending a libcurl transfer costs more than all the rest of a small write. So here
// libcurl only connects, with its TLS and proxies, and carries the bytes; Beast parses the replies.
// No request is ever sent twice.
class Http1Pool {
 public:
  static constexpr size_t kMaxConnections = 64;  // further requests wait
  static constexpr size_t kMaxReplyBytes = size_t{64} << 20;

  using Connected = absl::AnyInvocable<void(absl::StatusOr<std::unique_ptr<Handle>>)>;
  class Owner {
   public:
    virtual ~Owner() = default;
    // Gives a handle that has connected and sent nothing.
    virtual Pending Connect(absl::Duration timeout, Connected done) = 0;
    // False once the certificates that it was made with have been replaced.
    virtual bool IsCurrent(const Handle& handle) = 0;
    // A request with that timeout is about to end with no reply.
    virtual void OnNoReply(const absl::Status& status, absl::Duration timeout) = 0;
  };

  Http1Pool(EventLoop& loop, Owner& owner, absl::Duration longest_read_delay);
  ~Http1Pool();

  // `message` is the whole request, as it goes on the wire.
  Pending Start(std::string message, absl::Duration timeout, HttpCallbacks callbacks);
  // Closes every connection. The requests on them end with `status`.
  void Abort(const absl::Status& status);
  ReadDelay& read_delay() { return read_delay_; }

 private:
  struct Exchange;
  struct Connection;

  void DispatchSoon();
  void Dispatch();
  bool MayReuse(Connection& connection);
  void Connect(Connection& connection);
  void Send(Connection& connection);
  void ReadWithin(absl::Duration delay);
  void ReadAll();
  // True if the exchange has ended.
  bool Read(Connection& connection);
  void Deliver(Connection& connection);
  void OnTimeout(Exchange& exchange);
  void Fail(Connection& connection, const absl::Status& status);
  // Frees the connection for another exchange, or closes it.
  std::shared_ptr<Exchange> Release(Connection& connection, bool keep);

  EventLoop& loop_;
  Owner& owner_;
  ReadDelay read_delay_;
  std::deque<std::shared_ptr<Exchange>> waiting_;
  std::list<Connection> connections_;
  Pending next_dispatch_;
  Pending next_read_;
  SteadyTime next_read_due_;
};

}  // namespace vpa::net
