// The only way from the server's threads to the loop's.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "api/api.h"
#include "base/status.h"
#include "net/event_loop.h"

namespace vpa::api {

// How often a waiting thread checks whether its call is still wanted.
inline constexpr std::chrono::milliseconds kPollInterval(100);

template <typename T>
using Reply = absl::AnyInvocable<void(absl::StatusOr<T>)>;

// Thread-safe. It must outlive the loop's last Run.
class LoopCaller {
 public:
  // Far below the loop's own limit, so that there is always room for its signals.
  static constexpr int kMaxWaiting = 512;

  explicit LoopCaller(net::EventLoop& loop) : loop_(loop) {}

  // Fails every call from now on, including those that wait.
  void Close() { closed_ = true; }

  // Why the call should end, if it should.
  absl::Status Check(const Call& call) const {
    if (closed_) return absl::UnavailableError("the server is shutting down");
    if (loop_.Now() >= call.deadline) return absl::DeadlineExceededError("the deadline has passed");
    return call.cancelled() ? absl::CancelledError("the caller has gone") : absl::OkStatus();
  }

  // Runs `task` on the loop and waits for its reply, which may come later. The wait can end first,
  // so `task` must own all that it uses.
  template <typename T>
  absl::StatusOr<T> Run(const Call& call, absl::AnyInvocable<void(Reply<T>)> task) {
    RETURN_IF_ERROR(Check(call));
    const auto slot = std::make_shared<Slot<T>>();
    auto posted = [this, weak = std::weak_ptr(slot), task = std::move(task)]() mutable {
      --waiting_;
      if (weak.expired()) return;
      task([weak](absl::StatusOr<T> result) {
        if (const auto alive = weak.lock()) alive->Fill(std::move(result));
      });
    };
    if (++waiting_ > kMaxWaiting || !loop_.Post(std::move(posted))) {
      --waiting_;
      return absl::ResourceExhaustedError("too many calls are waiting; try again shortly");
    }
    std::unique_lock lock(slot->mutex);
    while (!slot->filled.wait_until(lock, std::min(call.deadline, loop_.Now() + kPollInterval),
                                    [&] { return slot->result.has_value(); })) {
      RETURN_IF_ERROR(Check(call));
    }
    return *std::move(slot->result);
  }

 private:
  template <typename T>
  struct Slot {
    void Fill(absl::StatusOr<T> value) {
      const std::lock_guard lock(mutex);
      result.emplace(std::move(value));
      filled.notify_one();
    }

    std::mutex mutex;
    std::condition_variable filled;
    std::optional<absl::StatusOr<T>> result;  // guarded by mutex
  };

  net::EventLoop& loop_;
  std::atomic<int> waiting_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace vpa::api
