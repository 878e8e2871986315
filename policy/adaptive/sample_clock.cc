#include "policy/adaptive/sample_clock.h"

#include <algorithm>
#include <chrono>

namespace vpa::policy::adaptive {
namespace {

// Nodes' clocks and scrapes may differ this much.
constexpr int kSkewMinutes = 10;

}  // namespace

Minute MinuteOf(Instant time) {
  // Whole days, which reach back past kEarliestTime.
  constexpr std::chrono::days kBeforeEpoch(7400);
  return static_cast<Minute>(
      std::chrono::floor<std::chrono::minutes>(time.time_since_epoch() + kBeforeEpoch).count());
}

int SampleClock::minutes() const {
  // Samples that were filled in pod by pod cover the same time.
  return first_ == kUnset ? 0 : std::clamp(latest_ - first_, 0, minutes_) + last_covers_;
}

Minute SampleClock::Place(Minute minute) {
  if (minute >= now_ - kSkewMinutes) {
    late_since_ = kUnset;
    return std::max(minute, now_);
  }
  if (leapt_from_ != kUnset && minute >= leapt_from_ - kSkewMinutes) {
    minutes_ = std::max(minutes_ - std::min(now_ - leapt_from_, kLongestGap), 0);
    leapt_from_ = kUnset;
  }
  if (late_since_ == kUnset || minute < late_since_) late_since_ = minute;
  if (minute - late_since_ <= kSkewMinutes) return now_;
  late_since_ = kUnset;
  return minute;
}

void SampleClock::MoveTo(Minute minute, int covers) {
  if (covers > 0) {
    if (first_ != kUnset && minute > now_) {
      minutes_ = std::min(minutes_ + std::min(minute - now_, kLongestGap), kLastMinute);
      leapt_from_ = minute - now_ > covers + kSkewMinutes ? now_ : kUnset;
    }
    first_ = first_ == kUnset ? minute : std::min(first_, minute);
    last_covers_ = covers;
  }
  now_ = minute;
  latest_ = std::max(latest_, minute);
}

void SampleClock::Extend(Minute first, int minutes) {
  if (first == kUnset) return;
  first_ = first_ == kUnset ? first : std::min(first_, first);
  minutes_ = std::max(minutes_, minutes);
}

void SampleClock::Transfer(StateIo& io) {
  io.Minutes(latest_);
  for (Minute* minute : {&first_, &late_since_, &leapt_from_}) io.Field(*minute, kUnset, latest_);
  io.Field(now_, std::min(latest_, 0), latest_);
  io.Field(minutes_, 0, kLastMinute);
  io.Field(last_covers_, 0, kMinutesPerHour);
}

}  // namespace vpa::policy::adaptive
