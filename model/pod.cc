#include "model/pod.h"

#include <algorithm>

#include "model/history_set.h"

namespace vpa::model {

void Pod::Join(HistorySet& set, std::span<const std::string> containers) {
  std::vector<Track> joined;
  joined.reserve(containers.size());
  for (const std::string& name : containers) {
    History& history = set.FindOrAdd(name);
    const Window saved = history.Attach(KeyOf(name_));
    const auto current = std::ranges::find(tracks_, &history, &Track::history);
    joined.push_back({&history, current != tracks_.end() ? current->window : saved});
  }
  Leave(set);
  if (joined.empty()) return;
  tracks_.reserve(tracks_.size() + joined.size());
  tracks_.insert(tracks_.end(), joined.begin(), joined.end());
  set.pods_.push_back(this);
  set.running_pods_ += running_ ? 1 : 0;
  set.MarkChanged();
}

void Pod::Leave(HistorySet& set) {
  if (!Feeds(set)) return;
  std::erase_if(tracks_, [&](const Track& track) {
    if (track.history->set_ != &set) return false;
    track.history->Detach();
    return true;
  });
  *std::find(set.pods_.rbegin(), set.pods_.rend(), this) = set.pods_.back();
  set.pods_.pop_back();
  set.running_pods_ -= running_ ? 1 : 0;
  set.MarkChanged();
}

void Pod::LeaveAll() {
  while (!tracks_.empty()) Leave(*tracks_.back().history->set_);
}

Instant Pod::last_heard() const {
  Instant last = kNever;
  for (const Track& track : tracks_)
    last = std::max({last, track.window.last_cpu, track.window.last_memory});
  return last;
}

void Pod::SetRunning(bool running) {
  if (running == running_) return;
  running_ = running;
  const HistorySet* previous = nullptr;
  for (const Track& track : tracks_) {
    HistorySet* set = track.history->set_;
    if (set != previous) set->running_pods_ += running ? 1 : -1;
    previous = set;
  }
}

void Pod::SetSize(std::shared_ptr<const PodSize> size) {
  if (size == size_) return;
  size_ = std::move(size);
  for (const Track& track : tracks_) {
    if (track.history->learner() != nullptr) track.history->set_->MarkChanged();
  }
}

void Pod::SetSize(std::string_view container, const Size& size) {
  const Size* known = size_ ? size_->Find(container) : nullptr;
  if (known != nullptr ? *known == size : size == Size()) return;
  auto changed = std::make_shared<PodSize>(size_ ? *size_ : PodSize());
  changed->FindOrAdd(PodSize::KeyOf(container)) = size;
  SetSize(std::move(changed));
}

Outcome Pod::AddSample(std::string_view container, absl::Time time, const Observation& observed,
                       absl::Time now, int minutes) {
  const Instant instant = ToInstant(time);
  if (instant == kNever) return Outcome::kStale;
  Outcome outcome = Outcome::kUntracked;
  for (auto& [history, window] : tracks_) {
    if (history->name() != container) continue;
    const Size* size = size_ && history->learner() != nullptr ? size_->Find(container) : nullptr;
    const Learner::Sample sample = {instant, observed, minutes, MinutesRun(instant, window), size};
    outcome = std::max(outcome, history->AddSample(window, sample, ToInstant(now)));
  }
  return outcome;
}

Outcome Pod::AddKill(std::string_view container, const OomKill& kill, absl::Time now) {
  if (ToInstant(kill.time) == kNever) return Outcome::kStale;
  Outcome outcome = Outcome::kUntracked;
  for (auto& [history, window] : tracks_) {
    if (history->name() != container) continue;
    outcome = std::max(outcome, history->AddKill(KeyOf(name_), window, kill, ToInstant(now)));
  }
  return outcome;
}

int Pod::MinutesRun(Instant time, const Window& window) {
  const auto minute = static_cast<int32_t>(
      std::chrono::floor<std::chrono::minutes>(time).time_since_epoch().count());
  // A window that came from a snapshot tells of a pod that was running before we were.
  constexpr int32_t kLongAgo = 60;
  if (started_ == kNotStarted && window.last_cpu != kNever) started_ = minute - kLongAgo;
  started_ = std::min(started_, minute);
  return minute - started_;
}

bool Pod::Feeds(const HistorySet& set) const {
  return std::ranges::any_of(tracks_,
                             [&](const Track& track) { return track.history->set_ == &set; });
}

}  // namespace vpa::model
