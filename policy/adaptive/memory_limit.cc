#include "policy/adaptive/memory_limit.h"

#include <algorithm>
#include <cmath>

namespace vpa::policy::adaptive {
namespace {

// Shares of the limit. The working set has only the active page cache, which reclaim keeps at half
// of it all. Past the last, the limit is evidently not in force.
constexpr float kHalfFull = 0.4F;
constexpr float kRoomy = 0.85F;
constexpr float kFull = 0.9F;
constexpr float kOverfull = 1.02F;
// Usage follows a limit that rose by at least this factor, if within so many minutes it has risen
// by about as much. Real growth is gradual, and does not wait for a resize.
constexpr float kLeastRaise = 1.06F;
constexpr int kFollowMinutes = 10;
constexpr float kLeastFollowing = 0.6F;
constexpr float kMostFollowing = 1.3F;
// A share this much higher is real growth on top.
constexpr float kGrowthOnTop = 0.03F;
// A rollout's old pods may report their limit for this long.
constexpr int kOverlapMinutes = 20;
constexpr int kUsageMinutes = 30;

}  // namespace

void MemoryLimit::Add(Minute now, model::Amount usage, model::Amount limit, model::Amount cache) {
  const auto used = static_cast<float>(usage);
  if (cache >= 0) AddCache(now, used, static_cast<float>(cache));
  if (limit > 0 && used <= static_cast<float>(limit) * kOverfull) {
    AddFill(now, used, static_cast<float>(limit));
  } else if (limit > 0) {
    had_room_ = true;
  }
}

void MemoryLimit::AddCache(Minute now, float usage, float cache) {
  const int days = std::clamp<int>(now / kMinutesPerDay - cache_at_ / kMinutesPerDay, 0,
                                   static_cast<int>(days_.size()));
  std::shift_right(days_.begin(), days_.end(), days);
  std::fill_n(days_.begin(), days, Day());
  cache_at_ = std::max(cache_at_, now);
  days_[0] = {std::max(days_[0].usage, usage), std::max(days_[0].without_cache, usage - cache)};
}

void MemoryLimit::AddFill(Minute now, float usage, float limit) {
  const bool raised = limit > limit_ * kLeastRaise;
  const bool lowered = limit * kLeastRaise < limit_;
  if (lowered && now - limit_at_ <= kOverlapMinutes) return;
  if (raised || lowered) {
    const bool comparable = raised && now - limit_at_ <= kMinutesPerHour;
    limit_before_ = comparable ? limit_ : 0;
    usage_before_ = comparable ? usage_ : 0;
    limit_from_ = now;
    usage_ = 0;
    had_room_ = false;
  }
  limit_ = limit;
  limit_at_ = now;
  if (usage >= usage_ || now - usage_at_ > kUsageMinutes) {
    usage_ = usage;
    usage_at_ = now;
  }
  const float share = usage_ / limit;
  had_room_ |= share < kRoomy;

  if (now - limit_from_ <= kFollowMinutes && usage_before_ > limit_before_ * kHalfFull) {
    const float following = std::log(usage_ / usage_before_) / std::log(limit / limit_before_);
    if (following >= kLeastFollowing && following <= kMostFollowing) {
      followed_share_ = std::max(usage_before_ / limit_before_, share);
    }
  }
  if (share > followed_share_ + kGrowthOnTop) followed_share_ = 0;
  if (share > followed_share_ * kRoomy) followed_at_ = now;
  if (now - followed_at_ > kMinutesPerDay) followed_share_ = 0;
}

void MemoryLimit::Report(Minute now, Evidence::Memory& evidence) const {
  Day peak;
  // A cache that was last measured days ago may be none by now.
  const bool measured = cache_at_ != kUnset && now - cache_at_ <= kMinutesPerDay;
  for (const Day& day : days_) {
    if (!measured) break;
    peak = {std::max(peak.usage, day.usage), std::max(peak.without_cache, day.without_cache)};
  }
  evidence.cache = model::ToAmount(peak.usage - peak.without_cache);
  evidence.follows_limit = followed_share_ > 0;
  evidence.fills_limit = !measured && limit_ > 0 && !had_room_ && usage_ >= limit_ * kFull;
}

void MemoryLimit::Transfer(StateIo& io) {
  const auto amounts = [&](auto&... values) {
    (io.Field(values, 0, static_cast<float>(model::kMaxAmount)), ...);
  };
  for (Day& day : days_) amounts(day.usage, day.without_cache);
  amounts(limit_, usage_, limit_before_, usage_before_, followed_share_);
  io.Minutes(cache_at_, limit_from_, limit_at_, usage_at_, followed_at_);
  io.Flags(had_room_);
}

}  // namespace vpa::policy::adaptive
