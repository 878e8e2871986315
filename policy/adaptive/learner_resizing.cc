// When the targets move, and the bounds that make the stock updater follow just then.
#include <algorithm>
#include <cmath>

#include "policy/adaptive/learner.h"

namespace vpa::policy::adaptive {
namespace {

using model::kCpu;
using model::kMemory;
using model::PerResource;
using model::Resource;

// No smaller move is worth a resize.
constexpr PerResource<Level> kLeastMove = {0.045F, 0.024F};
// A resize costs this much, in levels for a day, and more for each that was made lately.
constexpr float kResizePrice = 0.019F;
constexpr float kRepeatSurcharge = 0.9F;
constexpr float kRegretHalfLifeDays = 0.3F;
// Past this many recent resizes, a CPU surge has to pay like any other move.
constexpr float kMostSurgeResizes = 8;
// Memory goes up ahead of need, once less than this share of the wanted headroom is left.
constexpr float kTightShare = 0.55F;

// A request this far from the target is not worth a resize either.
constexpr PerResource<Level> kSlackBelow = {0.1F, 0.03F};
constexpr Level kSlackAbove = 0.15F;
// Added with no history at all.
constexpr Level kYoungSlackBelow = 0.4F;
constexpr Level kYoungSlackAbove = 1;

}  // namespace

void Learner::SetTerms(const Terms& terms) {
  const bool replan = terms.risk != terms_.risk || terms.in_place != terms_.in_place;
  terms_ = terms;
  if (!replan) return;
  Plan(/*revise_day=*/false);
  for (const Resource resource : model::kResources) MoveQuietly(resource, WishFor(resource));
}

Estimate Learner::EstimateFor(Resource resource) const {
  const auto& [wish, leaving, regret] = held_[resource];
  const float confidence = Confidence();
  if (!Known(wish.level)) return {.confidence = confidence, .basis = Basis::kNoData};
  const float doubt = 1 - std::min(confidence, 1.0F);
  Level lower = wish.level - kSlackBelow[resource] - doubt * kYoungSlackBelow;
  Level upper = wish.level + kSlackAbove + doubt * kYoungSlackAbove;
  if (Known(leaving)) {
    const Level between = (leaving + wish.level) / 2;
    if (leaving < wish.level) lower = std::max(lower, between);
    if (leaving > wish.level && doubt == 0) upper = std::min(upper, between);
  }
  // However little is known, a request under the memory in use will not do.
  if (resource == kMemory)
    lower = std::max(lower, std::min(wish.usage, wish.level - kLeastMove[resource]));
  return {.lower = AmountAt(lower),
          .target = AmountAt(wish.level),
          .upper = AmountAt(upper),
          .usage = AmountAt(wish.usage),
          .margin = std::expm1(wish.level - wish.usage),
          .confidence = confidence,
          .basis = wish.basis};
}

// In whole hours, so that the bounds do not change in every loop.
float Learner::Confidence() const {
  return Days((last_ - first_) / kMinutesPerHour * kMinutesPerHour);
}

Wish Learner::WishFor(Resource resource) const {
  if (resource == kCpu) return cpu_.Want();
  const Appetite own = appetite();
  const Wish wish = memory_.Want(own);
  // The cap can only matter to a request that is going up, and takes a while to look up.
  const Level held = held_[kMemory].wish.level;
  return growth_.Apply(wish, memory_.PeakMargin(own), held,
                       wish.level > held ? memory_.hours().PeakBeforeToday() : kNone);
}

Level Learner::Effective(Resource resource, Level level) const {
  return std::min(std::max(level, terms_.least[resource]), terms_.most[resource]);
}

bool Learner::WouldResize(Resource resource, Level level) const {
  return Known(level) &&
         std::abs(Effective(resource, level) - Effective(resource, held_[resource].wish.level)) >=
             kLeastMove[resource];
}

bool Learner::MemoryIsTight(Level usage) const {
  const Level held = held_[kMemory].wish.level;
  const Level wanted = WishFor(kMemory).level;
  if (!Known(held)) return Known(wanted);
  return wanted > held && WouldResize(kMemory, wanted) &&
         Effective(kMemory, held) - usage < kTightShare * (wanted - usage);
}

// Like renting skis until the rent would have bought them: resize once holding on has cost as much.
void Learner::Review(int minutes, bool surged) {
  const Appetite own = appetite();
  bool urgent = false;
  float regret = 0;
  for (const Resource resource : model::kResources) {
    Held& held = held_[resource];
    const Wish wish = WishFor(resource);
    if (!WouldResize(resource, wish.level)) {
      held.regret = 0;
      // Beyond a floor or a cap, or with nothing to move from, the target can follow for free.
      const bool capped = wish.basis == Basis::kGrowthCap;
      if (std::abs(wish.level - held.wish.level) >= kLeastMove[resource] &&
          Effective(resource, wish.level) == Effective(resource, held.wish.level)) {
        MoveQuietly(resource, wish);
      } else if (capped || held.wish.basis == Basis::kGrowthCap) {
        held.wish.basis = wish.basis;
      }
      continue;
    }
    const Level from = Effective(resource, held.wish.level);
    const Level to = Effective(resource, wish.level);
    const auto cost = [&](Level level) {
      return resource == kCpu ? cpu_.Cost(level, own) : memory_.Cost(level, own);
    };
    const float rate = cost(from) - cost(to);
    held.regret = held.regret * Decay(Days(minutes), kRegretHalfLifeDays) +
                  std::max(rate, 0.0F) * Days(minutes);
    regret += held.regret;
    const Level due = resource == kCpu ? cpu_.WeeklyPeak() : memory_.WeeklyPeak();
    const bool follows_surge = resource == kCpu && surged && recent_resizes_ < kMostSurgeResizes;
    urgent = urgent || !Known(held.wish.level) || (to > from && (follows_surge || due > from));
  }
  const float surcharge = 1 + kRepeatSurcharge * recent_resizes_ * recent_resizes_;
  if (urgent || regret > kResizePrice * own.reluctance * surcharge) Resize();
}

void Learner::Resize() {
  if (Known(held_[kMemory].wish.level)) recent_resizes_ += 1;
  for (const Resource resource : model::kResources) {
    const Wish wish = WishFor(resource);
    if (!Known(wish.level)) continue;
    Held& held = held_[resource];
    const Level leaving = Known(held.wish.level) && WouldResize(resource, wish.level)
                              ? Effective(resource, held.wish.level)
                              : kNone;
    held = {.wish = wish, .leaving = leaving};
  }
}

void Learner::MoveQuietly(Resource resource, const Wish& wish) {
  if (Known(wish.level)) held_[resource] = {.wish = wish};
}

}  // namespace vpa::policy::adaptive
