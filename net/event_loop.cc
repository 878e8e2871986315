#include "net/event_loop.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "absl/log/check.h"

namespace vpa::net {
namespace {

// Stands for "never", and keeps the clock's arithmetic from overflowing.
constexpr absl::Duration kLongestDelay = absl::Hours(24 * 365 * 100);

}  // namespace

class EventLoop::Timer : public Operation {
 public:
  Timer(EventLoop& loop, SteadyTime due, absl::AnyInvocable<void()> task)
      : loop_(loop), entry_(loop.timers_.emplace(due, this)), task_(std::move(task)) {}

  void Fire() {
    loop_.timers_.erase(entry_);
    Finish(task_);
  }

 private:
  void OnCancel() override { loop_.timers_.erase(entry_); }

  EventLoop& loop_;
  const std::multimap<SteadyTime, Timer*>::iterator entry_;
  absl::AnyInvocable<void()> task_;
};

class EventLoop::Watcher : public Operation {
 public:
  pollfd wanted = {};
  absl::AnyInvocable<void(int)> ready;
};

EventLoop::EventLoop(const Clock& clock)
    : clock_(clock), wake_fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  PCHECK(wake_fd_ >= 0) << "eventfd";
  wake_watcher_ = WhenReady(wake_fd_, POLLIN, [this](int) { RunPosted(); });
}

EventLoop::~EventLoop() {
  const std::lock_guard lock(mutex_);  // waits out a Stop that Run has already obeyed
  close(wake_fd_);
}

void EventLoop::Run() {
  while (!stopping_.exchange(false)) {
    // Input comes first, so that a reply that arrived while we were busy beats its timeout.
    Poll(/*wait=*/true);
    RunDueTimers();
  }
}

SteadyTime EventLoop::RunOnce() {
  Poll(/*wait=*/false);
  RunDueTimers();
  return timers_.empty() ? SteadyTime::max() : timers_.begin()->first;
}

void EventLoop::Stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  Wake();
}

Pending EventLoop::After(absl::Duration delay, absl::AnyInvocable<void()> task) {
  delay = std::clamp(delay, absl::ZeroDuration(), kLongestDelay);
  return Pending(
      std::make_shared<Timer>(*this, Now() + absl::ToChronoNanoseconds(delay), std::move(task)));
}

Pending EventLoop::WhenReady(int fd, int events, absl::AnyInvocable<void(int)> ready) {
  auto watcher = std::make_shared<Watcher>();
  watcher->wanted = {.fd = fd, .events = static_cast<short>(events)};
  watcher->ready = std::move(ready);
  watchers_.push_back(watcher);
  return Pending(std::move(watcher));
}

bool EventLoop::Post(absl::AnyInvocable<void()> task) {
  const std::lock_guard lock(mutex_);
  if (posted_.size() >= kMaxPosted) return false;
  posted_.push_back(std::move(task));
  if (posted_.size() == 1) Wake();
  return true;
}

absl::Duration EventLoop::TakeLongestPause() { return std::exchange(longest_pause_, {}); }

void EventLoop::Poll(bool wait) {
  std::erase_if(watchers_, [](const auto& watcher) { return !watcher->active(); });
  fds_.clear();
  for (const auto& watcher : watchers_) fds_.push_back(watcher->wanted);

  timespec timeout = {};
  if (wait && !timers_.empty()) {
    timeout = absl::ToTimespec(std::max(-Since(timers_.begin()->first), absl::ZeroDuration()));
  }
  if (woke_) longest_pause_ = std::max(longest_pause_, Since(*woke_));
  const int ready =
      ppoll(fds_.data(), fds_.size(), wait && timers_.empty() ? nullptr : &timeout, nullptr);
  PCHECK(ready >= 0 || errno == EINTR) << "ppoll";
  woke_ = Now();
  if (ready <= 0) return;
  // Callbacks only append to watchers_, so the indexes hold.
  for (size_t i = 0; i < fds_.size(); ++i) {
    if (fds_[i].revents != 0 && watchers_[i]->active()) watchers_[i]->ready(fds_[i].revents);
  }
}

void EventLoop::RunDueTimers() {
  // Timers that these start are due later, so they cannot starve the sockets.
  const SteadyTime now = Now();
  while (!timers_.empty() && timers_.begin()->first <= now) timers_.begin()->second->Fire();
}

void EventLoop::RunPosted() {
  eventfd_t ignored = 0;
  eventfd_read(wake_fd_, &ignored);
  std::vector<absl::AnyInvocable<void()>> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(posted_);
  }
  for (auto& task : tasks) task();
}

void EventLoop::Wake() const { eventfd_write(wake_fd_, 1); }

}  // namespace vpa::net
