#include "standalone/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "base/output_file.h"
#include "base/status.h"

namespace vpa::standalone {
namespace {

namespace fs = std::filesystem;

// Encoded in one turn of the loop.
constexpr size_t kFilesPerRound = 50;

absl::Status Replace(const std::string& path, const std::optional<std::string>& content) {
  if (!content) {
    if (unlink(path.c_str()) == 0 || errno == ENOENT) return absl::OkStatus();
    return absl::ErrnoToStatus(errno, "cannot delete " + path);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, OutputFile::Create(path));
  file->Write(*content);
  return file->Commit();
}

}  // namespace

absl::StatusOr<std::unique_ptr<StateDir>> StateDir::Open(net::EventLoop& loop,
                                                         const std::string& path, Source source) {
  const std::string failure = "cannot use --state-dir=" + path;
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), failure);
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, failure);
  std::unique_ptr<StateDir> dir(new StateDir(loop, path, descriptor, std::move(source)));
  if (access(path.c_str(), W_OK) != 0) return absl::ErrnoToStatus(errno, failure);
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return dir;
  if (errno != EWOULDBLOCK) return absl::ErrnoToStatus(errno, failure);
  return absl::FailedPreconditionError(
      failure + ": another process is using it; stop that one, or choose another folder");
}

StateDir::StateDir(net::EventLoop& loop, std::string path, int descriptor, Source source)
    : loop_(loop), path_(std::move(path)), descriptor_(descriptor), source_(std::move(source)) {}

StateDir::~StateDir() {
  if (writer_.joinable()) writer_.join();
  close(descriptor_);
}

absl::StatusOr<std::vector<std::string>> StateDir::List() const {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
       entry.increment(error)) {
    std::string file = entry->path().filename();
    if (file.ends_with(".json")) files.push_back(std::move(file));
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot list " + path_);
  std::ranges::sort(files);
  return files;
}

void StateDir::SaveIfMarked(const std::string& file) {
  if (marked_.contains(file)) Save({file});
}

void StateDir::Save(std::vector<std::string> files, Done done) {
  for (const std::string& file : files) Enqueue(file);
  if (done && files.empty()) return done(absl::OkStatus());
  if (done) waiters_.push_back({enqueued_, std::move(files), std::move(done)});
  Pump();
}

void StateDir::SaveAll(Done done) {
  for (const std::string& file : marked_) Enqueue(file);
  RetryFailed();
  waiters_.push_back({enqueued_, std::nullopt, std::move(done)});
  NotifyWaiters();
}

void StateDir::RetryFailed() {
  for (const auto& [file, cause] : failed_) Enqueue(file);
  Pump();
}

bool StateDir::IsSaving(const std::string& file) const {
  return queued_.contains(file) || failed_.contains(file) ||
         std::ranges::count(round_, file, &Write::file) > 0;
}

absl::Status StateDir::problem() const {
  return failed_.empty() ? absl::OkStatus() : failed_.begin()->second;
}

void StateDir::Enqueue(const std::string& file) {
  if (!queued_.insert(file).second) return;
  queue_.push_back(file);
  ++enqueued_;
}

void StateDir::Pump() {
  if (writer_.joinable() || queue_.empty()) return;
  for (; !queue_.empty() && round_.size() < kFilesPerRound; queue_.pop_front()) {
    const std::string& file = queue_.front();
    queued_.erase(file);
    marked_.erase(file);
    round_.push_back({file, source_(file)});
  }
  writer_ = std::thread([this] {
    WriteRound();
    while (!loop_.Post([this] { FinishRound(); })) absl::SleepFor(absl::Milliseconds(10));
  });
}

void StateDir::WriteRound() {
  for (Write& write : round_) write.result = Replace(PathOf(write.file), write.content);
  // A rename is safe from a power cut only once its folder is synced.
  if (fsync(descriptor_) == 0) return;
  const absl::Status failure = absl::ErrnoToStatus(errno, "cannot sync " + path_);
  for (Write& write : round_) write.result.Update(failure);
}

void StateDir::FinishRound() {
  writer_.join();
  for (const Write& write : round_) {
    if (write.result.ok()) {
      failed_.erase(write.file);
      continue;
    }
    failed_[write.file] = write.result;
    LOG_EVERY_N_SEC(ERROR, 60) << "History is kept in memory, and saving will be retried: "
                               << write.result.message();
  }
  finished_ += round_.size();
  round_.clear();
  NotifyWaiters();
  Pump();
}

void StateDir::NotifyWaiters() {
  while (!waiters_.empty() && waiters_.front().position <= finished_) {
    Waiter waiter = std::move(waiters_.front());
    waiters_.pop_front();
    absl::Status status = waiter.files ? absl::OkStatus() : problem();
    for (const std::string& file : std::move(waiter.files).value_or(std::vector<std::string>())) {
      if (const auto failure = failed_.find(file); failure != failed_.end())
        status = failure->second;
    }
    waiter.done(status);
  }
}

}  // namespace vpa::standalone
