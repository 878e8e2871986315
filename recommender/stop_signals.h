// Turns SIGTERM and SIGINT into a call.
#pragma once

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>
#include <utility>

namespace vpa::recommender {

// Create it before any other thread: threads inherit the blocked signals, which leaves them to
// ours. It also ignores SIGPIPE.
class StopSignals {
 public:
  // `on_signal` runs on a thread of its own, once for each signal.
  explicit StopSignals(std::function<void()> on_signal) {
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    thread_ = std::thread([this, signals, on_signal = std::move(on_signal)] {
      for (int number = 0; sigwait(&signals, &number) == 0 && !done_;) on_signal();
    });
  }

  ~StopSignals() {
    done_ = true;
    pthread_kill(thread_.native_handle(), SIGINT);
    thread_.join();
  }

 private:
  std::atomic<bool> done_ = false;
  std::thread thread_;
};

}  // namespace vpa::recommender
