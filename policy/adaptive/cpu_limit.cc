#include "policy/adaptive/cpu_limit.h"

#include <algorithm>
#include <cmath>

namespace vpa::policy::adaptive {
namespace {

// By Sign: usage at this share of the limit, and throttling in these shares of periods.
constexpr std::array<double, 3> kThresholds = {0.95, 0.25, 0.05};
// By Sign: the least limit from then on, against the one under which it showed. A pinned container
// shows its demand once it is free, but a throttled one's bursts never show in its usage.
constexpr std::array<float, 3> kLeastLimits = {1.25F, 2, 1};
// A sign counts when it has shown for this long, in most samples.
constexpr int kSignMinutes = 15;
constexpr float kMostSamples = 0.6F;
constexpr float kEscapeFactor = 2;
// An escape has worked after this long with no sign, under a limit that is at least this much
// higher. One that nobody applies is given up after a week.
constexpr int kFreeMinutes = 2 * kMinutesPerHour;
constexpr float kHigher = 1.2F;
constexpr int kWeekMinutes = kHoursPerWeek * kMinutesPerHour;

}  // namespace

void CpuLimit::Add(model::Amount usage, model::Amount limit, double throttled) {
  const auto own = static_cast<float>(limit);
  slot_limit_ = std::max(slot_limit_, own);
  const std::array<double, kSigns> shares = {static_cast<double>(usage) / own, throttled,
                                             throttled};
  // Usage far past a limit shows that the limit is not in force.
  if (shares[kPinned] > kHigher) return;
  for (int sign = 0; sign < kSigns; ++sign) {
    if (shares[sign] < kThresholds[sign]) continue;
    Streak& streak = streaks_[sign];
    streak.samples = std::min(streak.samples + 1, kMinutesPerDay);
    streak.slot_limit = std::max(streak.slot_limit, own);
  }
}

void CpuLimit::EndSlot(Minute now, int minutes, int samples) {
  for (int sign = 0; sign < kSigns; ++sign) {
    Streak& streak = streaks_[sign];
    const bool shown =
        static_cast<float>(streak.samples) >= kMostSamples * static_cast<float>(samples);
    const int before = streak.slot_limit > streak.limit * kHigher ? 0 : streak.minutes;
    streak = {.minutes = shown ? std::min(before + minutes, kMinutesPerDay) : 0,
              .limit = streak.slot_limit};
  }
  const bool pinned = streaks_[kPinned].minutes > 0;
  if (starved_limit_ > 0 && slot_limit_ > starved_limit_ * kHigher && !pinned) {
    free_minutes_ += minutes;
  }
  for (const Sign sign : {kPinned, kStarved, kThrottled}) {
    // Whoever is pinned is throttled too.
    if (streaks_[sign].minutes >= kSignMinutes && !(sign == kStarved && pinned)) {
      Conclude(now, sign, streaks_[sign].limit);
    }
  }
  if (free_minutes_ >= kFreeMinutes || now - starved_at_ > kWeekMinutes) {
    starved_limit_ = 0;
    free_minutes_ = 0;
  }
  slot_limit_ = 0;
}

void CpuLimit::AssumePinned(Minute now, model::Amount limit) {
  Conclude(now, kPinned, static_cast<float>(limit));
}

void CpuLimit::Conclude(Minute now, Sign sign, float limit) {
  if (sign != kThrottled) {
    starved_limit_ = limit;
    starved_at_ = now;
    free_minutes_ = 0;
  }
  if (limit * kLeastLimits[sign] < LeastLimit(now)) return;
  least_limit_ = limit * kLeastLimits[sign];
  least_at_ = now;
}

// After a week with no sign it halves each week, so that a lower limit is tried by degrees.
float CpuLimit::LeastLimit(Minute now) const {
  const int days_past = (now - least_at_ - kWeekMinutes) / kMinutesPerDay;
  return days_past > 0 ? least_limit_ * std::exp2(-static_cast<float>(days_past) / 7)
                       : least_limit_;
}

void CpuLimit::Merge(const CpuLimit& other) {
  if (other.least_at_ > least_at_ && other.least_limit_ >= least_limit_) *this = other;
}

void CpuLimit::Report(Minute now, Evidence::Cpu& evidence) const {
  evidence.escape_limit = model::ToAmount(std::ceil(starved_limit_ * kEscapeFactor));
  evidence.least_limit = least_limit_ > 0 ? model::ToAmount(std::ceil(LeastLimit(now))) : 0;
}

void CpuLimit::Transfer(StateIo& io) {
  constexpr auto kMost = static_cast<float>(2 * model::kMaxAmount);
  for (Streak& streak : streaks_) {
    for (int32_t* count : {&streak.samples, &streak.minutes}) io.Field(*count, 0, kMinutesPerDay);
    for (float* limit : {&streak.slot_limit, &streak.limit}) io.Field(*limit, 0, kMost);
  }
  for (float* limit : {&slot_limit_, &starved_limit_, &least_limit_}) io.Field(*limit, 0, kMost);
  io.Minutes(starved_at_, least_at_);
  io.Field(free_minutes_, 0, kMinutesPerDay);
}

}  // namespace vpa::policy::adaptive
