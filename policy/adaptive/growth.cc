#include "policy/adaptive/growth.h"

#include <algorithm>
#include <cmath>

namespace vpa::policy::adaptive {
namespace {

constexpr double kDailyFactor = 3;
constexpr double kDailyBytes = 1 << 30;
constexpr double kStartAllowance = 4;
// Turns a peak into the request that would have served it.
constexpr Level kUsualMargin = 0.18F;

Level CapFrom(Level request, double allowance) {
  const double bytes = std::exp(request);
  return LevelOf(std::max(bytes * kDailyFactor * allowance, bytes + kDailyBytes * allowance));
}

}  // namespace

void Growth::AddKill(Level hit, Level bumped, Level held, bool at_start) {
  if (!InStreak()) {
    anchor_ = std::max(hit, held);
    anchor_age_ = 0;
    at_start_ = 0;
  }
  if (at_start) at_start_ = 1;
  Remember(bumped, 0);
}

void Growth::Remember(Level bumped, int age) {
  if (!Known(bumped) || age >= kHoursPerWeek) return;
  kill_age_ = Known(bumped_) ? std::min<int>(kill_age_, std::max(age, 0)) : std::max(age, 0);
  bumped_ = std::max(bumped_, bumped);
}

void Growth::Advance(int hours, Level held) {
  // What the cap held back is not owed later.
  if (InStreak()) bumped_ = std::min(bumped_, held);
  kill_age_ = std::min(kill_age_ + hours, kHoursPerWeek);
  anchor_age_ = std::min(anchor_age_ + hours, kHoursPerWeek);
  if (kill_age_ == kHoursPerWeek) bumped_ = kNone;
  if (kill_age_ > kHoursPerDay) anchor_ = kNone;
  if (InStreak() && anchor_age_ > kHoursPerDay) {
    anchor_ = std::max(anchor_, held);
    anchor_age_ = at_start_ = 0;
  }
}

DesiredTarget Growth::Apply(DesiredTarget desired, Level margin, Level held,
                            Level earlier_peak) const {
  desired.Cover(bumped_, margin, Basis::kOomKill);
  Level cap = kTop;
  if (InStreak()) {
    cap = CapFrom(anchor_, at_start_ != 0 ? kStartAllowance : 1);
  } else if (Known(earlier_peak)) {
    cap = std::max(CapFrom(earlier_peak + kUsualMargin, 1), bumped_ + margin);
  }
  cap = std::max(cap, held);
  return desired.level > cap ? DesiredTarget{cap, desired.usage, Basis::kGrowthCap} : desired;
}

void Growth::Transfer(StateIo& io) {
  io.Levels(bumped_, anchor_);
  io.Field(kill_age_, 0, kHoursPerWeek);
  io.Field(anchor_age_, 0, kHoursPerWeek);
  io.Field(at_start_, 0, 1);
}

}  // namespace vpa::policy::adaptive
