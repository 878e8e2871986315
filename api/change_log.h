// The names of workloads that have changed, on their way to watchers.
//
// Each watcher's queue is a window on one shared log, so a change costs the loop the same however
// many watch, and however slowly.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "api/api.h"
#include "net/event_loop.h"

namespace vpa::api {

struct WatchLimits {
  size_t watchers = 64;
  // A watcher is cut off when it is this many changes behind, or takes this long over one message.
  size_t backlog = 200'000;
  std::chrono::milliseconds stall = std::chrono::seconds(10);
  // It can be told so only when it reads again. After this long its stream is just reset.
  std::chrono::milliseconds abandon = std::chrono::minutes(5);
};

// Thread-safe.
class ChangeLog {
 public:
  // For one thread. It must not outlive the log.
  class Reader {
   public:
    Reader(ChangeLog& log, std::function<void()> cancel) : log_(log), cancel_(std::move(cancel)) {}
    ~Reader();

    // The next few names, sorted and distinct; none if there is no change within `wait`.
    absl::StatusOr<std::vector<Name>> Take(std::chrono::milliseconds wait);
    // Times a write, which returns false if the watcher has gone.
    absl::Status Write(absl::FunctionRef<bool()> write);

   private:
    friend class ChangeLog;

    ChangeLog& log_;
    const std::function<void()> cancel_;
    // Guarded by the log's mutex.
    uint64_t next_ = 0;
    std::optional<net::SteadyTime> writing_since_;
  };

  explicit ChangeLog(WatchLimits limits) : limits_(limits) {}

  // It gets what is added from now on. `cancel` must unblock its writes.
  absl::StatusOr<std::unique_ptr<Reader>> Open(std::function<void()> cancel);
  void Add(const Name& name);
  // Call now and then: cancels the watchers that have stopped reading, and frees what all have
  // read.
  void Prune();

 private:
  const WatchLimits limits_;
  std::mutex mutex_;  // guards the rest
  std::condition_variable added_;
  std::deque<Name> names_;
  uint64_t first_ = 0;  // the position of names_.front()
  std::vector<Reader*> readers_;
};

}  // namespace vpa::api
