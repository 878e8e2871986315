#include "backtest/replay.h"

#include <algorithm>
#include <limits>
#include <string>

namespace vpa::backtest {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kHourMs = 60 * kMinuteMs;

}  // namespace

Replay::Replay(const history::WorkloadTrace& trace, const model::Options& model,
               const policy::Settings& settings, const policy::Options& policy)
    : trace_(trace),
      settings_(settings),
      policy_(policy),
      workload_(model),
      pods_(trace.pods.size()) {
  policy::Prepare(workload_, settings, policy);
  for (const history::ContainerTrace& container : trace.containers) {
    unplayed_.emplace_back(container.samples);
  }
}

bool Replay::Step(absl::FunctionRef<void(const Played&)> visit) {
  constexpr int64_t kNone = std::numeric_limits<int64_t>::max();
  int64_t next = kNone;
  for (const auto& samples : unplayed_) {
    if (!samples.empty()) next = std::min<int64_t>(next, samples.front().time_ms);
  }
  if (next == kNone) return false;
  if (time_ms_ >= 0) watched_ms_ += std::min(next - time_ms_, 10 * kMinuteMs);
  time_ms_ = next;

  for (size_t container = 0; container < unplayed_.size(); ++container) {
    auto& samples = unplayed_[container];
    for (; !samples.empty() && samples.front().time_ms == next; samples = samples.subspan(1)) {
      visit({container, samples.front(), Feed(container, samples.front())});
    }
  }
  if (watched_ms_ >= next_loop_at_) {
    next_loop_at_ = watched_ms_ + kMinuteMs;
    DropSilentPods();
    workload_.EndLoop(absl::FromUnixMillis(time_ms_));
  }
  return true;
}

policy::Recommendation Replay::Recommend() const {
  return policy::Recommend(workload_, settings_, policy_);
}

int64_t Replay::Feed(size_t container, const history::Sample& sample) {
  const history::ContainerTrace& own = trace_.containers[container];
  const uint32_t pod = own.OriginOf(sample).pod;
  if (!pods_[pod]) {
    pods_[pod] = std::make_unique<LivePod>(trace_.pods[pod]);
    live_.push_back(pod);
  }
  LivePod& live = *pods_[pod];
  auto track = std::ranges::find(live.tracks, container, &Track::container);
  if (track == live.tracks.end()) {
    track = live.tracks.insert(track, {.container = container});
    Join(live);
  } else {
    // The shorter of two gaps in a row, so that the sample after an outage is an ordinary one.
    const int64_t gap = time_ms_ - track->last_ms;
    const int64_t before = track->gap_ms != 0 ? track->gap_ms : cadence_ms_;
    cadence_ms_ = std::min({gap, before != 0 ? before : gap, kHourMs});
    track->gap_ms = gap;
  }
  track->last_ms = time_ms_;
  track->seen_at = watched_ms_;

  const int64_t covers_ms = cadence_ms_ != 0 ? cadence_ms_ : kMinuteMs;
  const absl::Time time = absl::FromUnixMillis(time_ms_);
  live.pod.AddSample(own.name, time, history::ToUsage(sample.usage), time,
                     history::MinutesIn(covers_ms));
  return covers_ms;
}

void Replay::Join(LivePod& live) {
  std::vector<std::string> names;
  names.reserve(live.tracks.size());
  for (const Track& track : live.tracks) names.push_back(trace_.containers[track.container].name);
  live.pod.Join(workload_, names);
}

// A trace does not say when a pod was deleted, so an hour's silence beside others must do.
void Replay::DropSilentPods() {
  const auto silent = [&](const Track& track) { return watched_ms_ - track.seen_at > kHourMs; };
  std::erase_if(live_, [&](uint32_t pod) {
    LivePod& live = *pods_[pod];
    if (std::erase_if(live.tracks, silent) > 0) Join(live);
    if (live.tracks.empty()) pods_[pod].reset();
    return pods_[pod] == nullptr;
  });
}

}  // namespace vpa::backtest
