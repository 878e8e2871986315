// Runs timers, HTTP transfers and other threads' requests, all on one thread.
#pragma once

#include <poll.h>

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"
#include "base/clock.h"
#include "net/pending.h"

namespace vpa::net {

using vpa::SteadyTime;

// Everything but Post and Stop belongs to the thread that calls Run. With nothing to do, that
// thread sleeps.
class EventLoop {
 public:
  // How many posted tasks may wait.
  static constexpr size_t kMaxPosted = 4096;

  // `clock` must outlive it.
  explicit EventLoop(const Clock& clock = Clock::System());
  ~EventLoop();

  // Handles events until Stop. May be called again afterwards.
  void Run();
  // For driving the loop by a simulated clock: handles the events at hand without waiting, and
  // returns when the next timer is due, which is SteadyTime::max() if there is none.
  SteadyTime RunOnce();
  // Makes Run return once the events at hand are handled; if none is running, the next one.
  // Thread-safe.
  void Stop();

  // Calls `task` once, no sooner than `delay` from now, and never from inside After.
  Pending After(absl::Duration delay, absl::AnyInvocable<void()> task);

  // Calls `ready` with poll(2)'s `revents` whenever `fd` has one of `events`, or an error.
  // Cancel it before closing `fd`.
  Pending WhenReady(int fd, int events, absl::AnyInvocable<void(int revents)> ready);

  // Runs `task` on the loop's thread. Thread-safe. Returns false, and drops it, if too many wait.
  [[nodiscard]] bool Post(absl::AnyInvocable<void()> task);

  // The longest that events have had to wait for the loop, since the last call.
  absl::Duration TakeLongestPause();

  SteadyTime Now() const { return clock_.Steady(); }
  const Clock& clock() const { return clock_; }
  absl::Duration Since(SteadyTime time) const { return absl::FromChrono(Now() - time); }

 private:
  class Timer;
  class Watcher;

  void Poll(bool wait);
  void RunDueTimers();
  void RunPosted();
  void Wake() const;

  const Clock& clock_;
  std::vector<pollfd> fds_;  // kept for its capacity
  std::multimap<SteadyTime, Timer*> timers_;
  std::vector<std::shared_ptr<Watcher>> watchers_;
  std::optional<SteadyTime> woke_;  // from the last poll
  absl::Duration longest_pause_;
  const int wake_fd_;
  std::atomic<bool> stopping_ = false;
  // Not Abseil's, which is prebuilt and so invisible to ThreadSanitizer.
  std::mutex mutex_;
  std::vector<absl::AnyInvocable<void()>> posted_;  // guarded by mutex_
  Pending wake_watcher_;
};

// Calls `start` with a callback, and runs `loop` until that is given the result. For commands,
// which have nothing else to do while they wait.
template <typename Result, typename Start>
Result Await(EventLoop& loop, Start start) {
  std::optional<Result> result;
  const Pending pending = start([&](Result outcome) {
    result = std::move(outcome);
    loop.Stop();
  });
  while (!result) loop.Run();
  return *std::move(result);
}

}  // namespace vpa::net
