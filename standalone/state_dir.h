// A folder of files that are each replaced whole, on a thread of their own.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "net/event_loop.h"

namespace vpa::standalone {

// What waits is a file's name, so a slow disk costs no memory and gets the latest content. It
// belongs to the loop's thread, and must outlive the loop's last Run.
class StateDir {
 public:
  // A file's content now; nothing if it should be deleted.
  using Source = std::function<std::optional<std::string>(const std::string& file)>;
  using Done = absl::AnyInvocable<void(absl::Status)>;

  // Creates the folder if need be, and locks it against other processes.
  static absl::StatusOr<std::unique_ptr<StateDir>> Open(net::EventLoop& loop,
                                                        const std::string& path, Source source);
  ~StateDir();

  // The files whose names end in ".json", sorted.
  absl::StatusOr<std::vector<std::string>> List() const;
  std::string PathOf(const std::string& file) const { return path_ + "/" + file; }

  // The file is out of date, but can wait.
  void Mark(const std::string& file) { marked_.insert(file); }
  void SaveIfMarked(const std::string& file);
  // `done`, if given, hears when these are on disk, or why one is not. It may be called at once.
  void Save(std::vector<std::string> files, Done done = nullptr);
  // Covers the marked files, those that failed, and saves under way.
  void SaveAll(Done done);
  void RetryFailed();

  // Whether a save of the file is queued, is under way, or has failed.
  bool IsSaving(const std::string& file) const;
  // Why some file could not be saved when last tried; OK if none.
  absl::Status problem() const;

 private:
  struct Write {
    std::string file;
    std::optional<std::string> content;
    absl::Status result;
  };
  struct Waiter {
    uint64_t position;
    std::optional<std::vector<std::string>> files;  // nothing: all
    Done done;
  };

  StateDir(net::EventLoop& loop, std::string path, int descriptor, Source source);
  void Enqueue(const std::string& file);
  void Pump();
  void WriteRound();  // on the writer's thread
  void FinishRound();
  void NotifyWaiters();

  net::EventLoop& loop_;
  const std::string path_;
  const int descriptor_;  // the folder's, which holds the lock
  const Source source_;

  absl::flat_hash_set<std::string> marked_;
  absl::flat_hash_map<std::string, absl::Status> failed_;
  std::deque<std::string> queue_;
  absl::flat_hash_set<std::string> queued_;
  uint64_t enqueued_ = 0;
  uint64_t finished_ = 0;
  std::deque<Waiter> waiters_;
  std::vector<Write> round_;  // while the writer runs, the results are its own
  std::thread writer_;
};

}  // namespace vpa::standalone
