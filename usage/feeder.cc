#include "usage/feeder.h"

#include <algorithm>

namespace vpa::usage {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kHourMs = 60 * kMinuteMs;

}  // namespace

Feeder::Feeder(model::Workload& workload, int64_t spacing_ms)
    : workload_(workload),
      longest_cover_ms_(std::max(kHourMs, spacing_ms)),
      spacing_ms_(spacing_ms) {}

int64_t Feeder::Add(int64_t time_ms, std::string_view pod, std::string_view container,
                    const Reading& usage) {
  if (time_ms_ >= 0) watched_ms_ += std::min(time_ms - time_ms_, 10 * kMinuteMs);
  time_ms_ = time_ms;
  auto found = pods_.find(pod);
  if (found == pods_.end()) found = pods_.try_emplace(std::string(pod), pod).first;
  LivePod& live = found->second;
  auto track = std::ranges::find(live.tracks, container, &Track::container);
  if (track == live.tracks.end()) {
    track = live.tracks.insert(track, {std::string(container)});
    Join(live);
  } else {
    // The shorter of two gaps in a row, so that the sample after an outage is an ordinary one.
    const int64_t gap = time_ms - track->last_ms;
    const int64_t before = track->gap_ms != 0 ? track->gap_ms : spacing_ms_;
    spacing_ms_ = std::min({gap, before != 0 ? before : gap, longest_cover_ms_});
    track->gap_ms = gap;
  }
  track->last_ms = time_ms;
  track->seen_at = watched_ms_;

  const int64_t covers_ms = spacing_ms_ != 0 ? spacing_ms_ : kMinuteMs;
  const auto minutes = static_cast<int>((covers_ms + kMinuteMs / 2) / kMinuteMs);
  const absl::Time time = absl::FromUnixMillis(time_ms);
  live.pod.AddSample(container, time, ToUsage(usage), time, std::max(1, minutes));
  return covers_ms;
}

void Feeder::EndStep() {
  if (time_ms_ < 0 || watched_ms_ < next_loop_at_) return;
  next_loop_at_ = watched_ms_ + kMinuteMs;
  // History does not say when a pod was deleted, so an hour's silence beside others must do.
  const auto silent = [&](const Track& track) { return watched_ms_ - track.seen_at > kHourMs; };
  for (auto it = pods_.begin(); it != pods_.end();) {
    LivePod& live = it->second;
    if (std::erase_if(live.tracks, silent) > 0) Join(live);
    it = live.tracks.empty() ? pods_.erase(it) : std::next(it);
  }
  workload_.EndLoop(absl::FromUnixMillis(time_ms_));
}

void Feeder::Join(LivePod& live) {
  std::vector<std::string> names;
  names.reserve(live.tracks.size());
  for (const Track& track : live.tracks) names.push_back(track.container);
  live.pod.Join(workload_, names);
}

}  // namespace vpa::usage
