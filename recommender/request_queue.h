// Sends API requests in order of priority, within a rate limit.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/flow_control.h"
#include "net/event_loop.h"

namespace vpa::recommender {

// What waits is a recipe, not a body. So a request is built from the latest state when its turn
// comes, and a backlog costs little memory. Callers bound the queue by queueing an object at most
// once per priority.
class RequestQueue {
 public:
  static constexpr int kPriorities = 4;  // 0 goes first

  struct Job {
    kube::Request request;
    absl::AnyInvocable<void(absl::StatusOr<kube::Value>)> done;
  };
  // Returns nothing if there is no longer anything to send.
  using Recipe = absl::AnyInvocable<std::optional<Job>()>;

  struct Options {
    kube::RateLimit rate_limit;
    int workers = 10;
    // If positive, one request in this many is of the lowest priority, which then cannot starve.
    int fair_share = 0;
    // Asked before each request. Once it says no, nothing more is sent.
    std::function<bool()> may_send;
  };

  RequestQueue(kube::Client& client, Options options);

  // Never runs `recipe` at once, so that a batch is ordered before any of it is sent.
  void Push(int priority, Recipe recipe);
  // Lifts the rate limit and the fair share, and calls `done` when nothing waits or is in flight.
  void Flush(absl::AnyInvocable<void()> done);

  size_t waiting() const;
  size_t waiting(int priority) const { return queues_[priority].size(); }

 private:
  void Wake(absl::Duration delay);
  void Pump();
  std::optional<Job> Next();

  kube::Client& client_;
  const Options options_;
  kube::TokenBucket bucket_;
  std::array<std::deque<Recipe>, kPriorities> queues_;
  std::vector<net::Pending> in_flight_;
  net::Pending timer_;
  absl::AnyInvocable<void()> flushed_;
  int64_t sent_ = 0;
  bool has_token_ = false;
};

}  // namespace vpa::recommender
