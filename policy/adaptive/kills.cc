#include "policy/adaptive/kills.h"

#include <algorithm>

namespace vpa::policy::adaptive {
namespace {

// A day more than a week, so that a weekly job meets its raised size.
constexpr int kRememberedMinutes = 8 * kMinutesPerDay;
constexpr model::Amount kDailyFactor = 3;
constexpr model::Amount kDailyBytes = 1 << 30;
constexpr model::Amount kStartAllowance = 4;

}  // namespace

void Kills::Add(Minute minute, model::Amount hit, model::Amount bumped, model::Amount held,
                bool at_start) {
  if (anchor_ == 0 || minute - latest_ > kMinutesPerDay) {
    anchor_ = std::max(hit, held);
    anchored_ = minute;
    at_start_ = false;
  }
  at_start_ |= at_start;
  Remember(minute, bumped);
}

void Kills::Remember(Minute minute, model::Amount bumped) {
  latest_ = std::max(latest_, minute);
  bumped_ = std::max(bumped_, std::min(bumped, model::kMaxAmount));
}

void Kills::Advance(Minute now, model::Amount held) {
  if (now - latest_ >= kRememberedMinutes) bumped_ = anchor_ = 0;
  // The cap moves on only while the kills do, so what it held back is not owed later.
  if (anchor_ > 0 && now - anchored_ > kMinutesPerDay && now - latest_ < kMinutesPerDay / 2) {
    anchor_ = held > 0 ? std::max(anchor_, held) : std::min(bumped_, anchor_ * kDailyFactor);
    anchored_ = now;
    at_start_ = false;
  }
}

void Kills::Report(Evidence::Memory& evidence) const {
  evidence.after_kills = bumped_;
  if (anchor_ == 0) return;
  const model::Amount allowance = at_start_ ? kStartAllowance : 1;
  evidence.growth_cap =
      std::max(anchor_ * kDailyFactor * allowance, anchor_ + kDailyBytes * allowance);
}

void Kills::Transfer(StateIo& io) {
  io.Amounts(bumped_, anchor_);
  io.Minutes(latest_, anchored_);
  io.Flags(at_start_);
}

}  // namespace vpa::policy::adaptive
