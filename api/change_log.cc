#include "api/change_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace vpa::api {
namespace {

constexpr size_t kMaxTaken = 1000;

net::SteadyTime Now() { return std::chrono::steady_clock::now(); }

absl::Status TooSlow() {
  return absl::ResourceExhaustedError(
      "this watch was cut off because it is read too slowly; start it again, and read faster or "
      "narrow its filter");
}

}  // namespace

ChangeLog::Reader::~Reader() {
  const std::lock_guard lock(log_.mutex_);
  std::erase(log_.readers_, this);
}

absl::StatusOr<std::vector<Name>> ChangeLog::Reader::Take(std::chrono::milliseconds wait) {
  std::unique_lock lock(log_.mutex_);
  log_.added_.wait_for(lock, wait, [&] { return next_ < log_.first_ + log_.names_.size(); });
  if (next_ < log_.first_) return TooSlow();
  const auto begin = log_.names_.begin() + static_cast<ptrdiff_t>(next_ - log_.first_);
  std::vector<Name> names(begin, begin + std::min<ptrdiff_t>(kMaxTaken, log_.names_.end() - begin));
  next_ += names.size();
  lock.unlock();
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

absl::Status ChangeLog::Reader::Write(absl::FunctionRef<bool()> write) {
  std::unique_lock lock(log_.mutex_);
  writing_since_ = Now();
  lock.unlock();
  const bool written = write();
  lock.lock();
  const auto took = Now() - *std::exchange(writing_since_, std::nullopt);
  if (took > log_.limits_.stall || next_ < log_.first_) return TooSlow();
  return written ? absl::OkStatus() : absl::CancelledError("the caller has gone");
}

absl::StatusOr<std::unique_ptr<ChangeLog::Reader>> ChangeLog::Open(std::function<void()> cancel) {
  const std::lock_guard lock(mutex_);
  if (readers_.size() >= limits_.watchers) {
    return absl::ResourceExhaustedError(
        absl::StrCat(limits_.watchers, " watches are open, which is the limit; close one"));
  }
  auto reader = std::make_unique<Reader>(*this, std::move(cancel));
  reader->next_ = first_ + names_.size();
  readers_.push_back(reader.get());
  return reader;
}

void ChangeLog::Add(const Name& name) {
  const std::lock_guard lock(mutex_);
  if (readers_.empty()) return;
  names_.push_back(name);
  if (names_.size() > limits_.backlog) {
    names_.pop_front();
    ++first_;
  }
  added_.notify_all();
}

void ChangeLog::Prune() {
  const std::lock_guard lock(mutex_);
  uint64_t needed = first_ + names_.size();
  for (const Reader* reader : readers_) {
    const auto blocked = Now() - reader->writing_since_.value_or(Now());
    if (blocked > limits_.abandon) reader->cancel_();
    if (blocked <= limits_.stall && reader->next_ >= first_) {
      needed = std::min(needed, reader->next_);
    }
  }
  for (; first_ < needed; ++first_) names_.pop_front();
}

}  // namespace vpa::api
