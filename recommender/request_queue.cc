#include "recommender/request_queue.h"

#include <algorithm>
#include <utility>

namespace vpa::recommender {

RequestQueue::RequestQueue(kube::Client& client, Options options)
    : client_(client),
      options_(std::move(options)),
      bucket_(options_.rate_limit),
      in_flight_(options_.workers) {}

void RequestQueue::Push(int priority, Recipe recipe) {
  queues_[priority].push_back(std::move(recipe));
  if (!timer_.active()) Wake(absl::ZeroDuration());
}

void RequestQueue::Flush(absl::AnyInvocable<void()> done) {
  flushed_ = std::move(done);
  Wake(absl::ZeroDuration());
}

size_t RequestQueue::waiting() const {
  size_t count = 0;
  for (const auto& queue : queues_) count += queue.size();
  return count;
}

void RequestQueue::Wake(absl::Duration delay) {
  timer_ = client_.loop().After(delay, [this] { Pump(); });
}

void RequestQueue::Pump() {
  for (net::Pending& slot : in_flight_) {
    if (waiting() == 0 || (options_.may_send && !options_.may_send())) break;
    if (slot.active()) continue;
    if (!has_token_ && !flushed_) {
      const absl::Duration wait = bucket_.TryTake(client_.loop().Now());
      if (wait > absl::ZeroDuration()) return Wake(wait);
      has_token_ = true;
    }
    std::optional<Job> job = Next();
    if (!job) break;
    has_token_ = false;
    ++sent_;
    job->request.throttle = false;
    slot = client_.Send(std::move(job->request), [this, done = std::move(job->done)](
                                                     absl::StatusOr<kube::Value> reply) mutable {
      done(std::move(reply));
      if (!timer_.active()) Wake(absl::ZeroDuration());
    });
  }
  if (flushed_ && waiting() == 0 && std::ranges::none_of(in_flight_, &net::Pending::active)) {
    std::exchange(flushed_, nullptr)();
  }
}

std::optional<RequestQueue::Job> RequestQueue::Next() {
  const bool lowest_first =
      !flushed_ && options_.fair_share > 0 && (sent_ + 1) % options_.fair_share == 0;
  for (int i = 0; i < kPriorities; ++i) {
    std::deque<Recipe>& queue = queues_[lowest_first ? kPriorities - 1 - i : i];
    while (!queue.empty()) {
      Recipe recipe = std::move(queue.front());
      queue.pop_front();
      if (std::optional<Job> job = recipe()) return job;
    }
  }
  return std::nullopt;
}

}  // namespace vpa::recommender
