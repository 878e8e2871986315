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

void Learner::SetConstraints(const Constraints& constraints) {
  const bool replan =
      constraints.risk != constraints_.risk || constraints.in_place != constraints_.in_place;
  constraints_ = constraints;
  if (!replan) return;
  Plan(/*revise_day=*/false);
  for (const Resource resource : model::kResources) MoveQuietly(resource, DesiredFor(resource));
}

Estimate Learner::EstimateFor(Resource resource) const {
  const auto& [desired, leaving, regret] = held_[resource];
  const float confidence = Confidence();
  if (!Known(desired.level)) return {.confidence = confidence, .basis = Basis::kNoData};
  const float doubt = 1 - std::min(confidence, 1.0F);
  Level lower = desired.level - kSlackBelow[resource] - doubt * kYoungSlackBelow;
  Level upper = desired.level + kSlackAbove + doubt * kYoungSlackAbove;
  if (Known(leaving)) {
    const Level between = (leaving + desired.level) / 2;
    if (leaving < desired.level) lower = std::max(lower, between);
    if (leaving > desired.level && doubt == 0) upper = std::min(upper, between);
  }
  // However little is known, a request under the memory in use will not do.
  if (resource == kMemory)
    lower = std::max(lower, std::min(desired.usage, desired.level - kLeastMove[resource]));
  return {.lower = AmountAt(lower),
          .target = AmountAt(desired.level),
          .upper = AmountAt(upper),
          .usage = AmountAt(desired.usage),
          .margin = std::expm1(desired.level - desired.usage),
          .confidence = confidence,
          .basis = desired.basis};
}

// In whole hours, so that the bounds do not change in every loop.
float Learner::Confidence() const {
  return Days((last_ - std::min(FirstSample(), last_)) / kMinutesPerHour * kMinutesPerHour);
}

DesiredTarget Learner::DesiredFor(Resource resource) const {
  if (resource == kCpu) return cpu_.Desired();
  const RiskCosts own = costs();
  const DesiredTarget desired = memory_.Desired(own);
  // The cap can only matter to a request that is going up, and takes a while to look up.
  const Level held = held_[kMemory].desired.level;
  return growth_.Apply(desired, memory_.PeakMargin(own), held,
                       desired.level > held ? memory_.hours().PeakBeforeToday() : kNone);
}

Level Learner::Effective(Resource resource, Level level) const {
  return std::min(std::max(level, constraints_.least[resource]), constraints_.most[resource]);
}

bool Learner::WouldResize(Resource resource, Level level) const {
  return Known(level) &&
         std::abs(Effective(resource, level) -
                  Effective(resource, held_[resource].desired.level)) >= kLeastMove[resource];
}

bool Learner::MemoryIsTight(Level usage) const {
  const Level held = held_[kMemory].desired.level;
  const Level wanted = DesiredFor(kMemory).level;
  if (!Known(held)) return Known(wanted);
  return wanted > held && WouldResize(kMemory, wanted) &&
         Effective(kMemory, held) - usage < kTightShare * (wanted - usage);
}

// Resizes once the cost of keeping the old targets exceeds the cost of a resize.
void Learner::Review(int minutes, bool surged) {
  const RiskCosts own = costs();
  bool urgent = false;
  float regret = 0;
  for (const Resource resource : model::kResources) {
    Held& held = held_[resource];
    const DesiredTarget desired = DesiredFor(resource);
    if (!WouldResize(resource, desired.level)) {
      held.regret = 0;
      // Beyond a floor or a cap, or with nothing to move from, the target can follow for free.
      const bool capped = desired.basis == Basis::kGrowthCap;
      if (std::abs(desired.level - held.desired.level) >= kLeastMove[resource] &&
          Effective(resource, desired.level) == Effective(resource, held.desired.level)) {
        MoveQuietly(resource, desired);
      } else if (capped || held.desired.basis == Basis::kGrowthCap) {
        held.desired.basis = desired.basis;
      }
      continue;
    }
    const Level from = Effective(resource, held.desired.level);
    const Level to = Effective(resource, desired.level);
    const auto cost = [&](Level level) {
      return resource == kCpu ? cpu_.Cost(level, own) : memory_.Cost(level, own);
    };
    const float rate = cost(from) - cost(to);
    held.regret = held.regret * Decay(Days(minutes), kRegretHalfLifeDays) +
                  std::max(rate, 0.0F) * Days(minutes);
    regret += held.regret;
    const Level due = resource == kCpu ? cpu_.WeeklyPeak() : memory_.WeeklyPeak();
    const bool follows_surge = resource == kCpu && surged && recent_resizes_ < kMostSurgeResizes;
    urgent = urgent || !Known(held.desired.level) || (to > from && (follows_surge || due > from));
  }
  const float surcharge = 1 + kRepeatSurcharge * recent_resizes_ * recent_resizes_;
  if (urgent || regret > kResizePrice * own.resize_cost_factor * surcharge) Resize();
}

void Learner::Resize() {
  if (Known(held_[kMemory].desired.level)) recent_resizes_ += 1;
  for (const Resource resource : model::kResources) {
    const DesiredTarget desired = DesiredFor(resource);
    if (!Known(desired.level)) continue;
    Held& held = held_[resource];
    const Level leaving = Known(held.desired.level) && WouldResize(resource, desired.level)
                              ? Effective(resource, held.desired.level)
                              : kNone;
    held = {.desired = desired, .leaving = leaving};
  }
}

void Learner::MoveQuietly(Resource resource, const DesiredTarget& desired) {
  if (Known(desired.level)) held_[resource] = {.desired = desired};
}

}  // namespace vpa::policy::adaptive
