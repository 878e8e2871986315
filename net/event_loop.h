// Runs timers, HTTP transfers and other threads' requests, all on one thread.
#pragma once

#include <chrono>

#include "absl/functional/any_invocable.h"
#include "absl/time/time.h"

namespace vpa::net {

using SteadyTime = std::chrono::steady_clock::time_point;

// Something that will call back later: a timer or a request. Destroying or overwriting the handle
// cancels it, and its callbacks never run afterwards. That is allowed anywhere on the loop's
// thread, including inside those callbacks. A handle must not outlive its loop.
class [[nodiscard]] Pending {
 public:
  Pending();  // nothing
  Pending(Pending&&) noexcept;
  Pending& operator=(Pending&&) noexcept;
  ~Pending();

  // False once the last callback has begun, or if there never was one.
  bool active() const;
};

// Everything but Post and Stop belongs to the thread that calls Run.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Handles events until Stop. May be called again afterwards.
  void Run();
  // Thread-safe.
  void Stop();

  // Calls `task` once, no sooner than `delay` from now, and never from inside After.
  Pending After(absl::Duration delay, absl::AnyInvocable<void()> task);

  // Runs `task` on the loop's thread. Thread-safe. Returns false, and drops it, if too many wait.
  [[nodiscard]] bool Post(absl::AnyInvocable<void()> task);

  SteadyTime Now() const;
};

}  // namespace vpa::net
