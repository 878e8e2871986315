// The safety guards. They run on a policy's estimates, before the guards in guards.h, under
// adaptive and wherever a person will act on the advice.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "engine/advice.h"
#include "model/resource.h"
#include "model/size.h"
#include "policy/estimate.h"
#include "policy/evidence.h"
#include "policy/tuning.h"

namespace vpa::engine::guards {

// One resource of one container, while the safety guards work on it.
struct Sizing {
  static Sizing Of(const policy::Estimate& estimate) {
    return {estimate, estimate.lower, estimate.target, estimate.upper, estimate.least};
  }

  // Asks for `wanted`, and notes that a request under `urgent` must not stand. Returns whether the
  // target rose.
  bool Raise(Step step, model::Amount wanted, model::Amount urgent);
  // Also notes that a request above `cap` must not stand.
  void Lower(Step step, model::Amount cap);

  policy::Estimate estimate;
  model::Amount lower = 0;
  model::Amount target = 0;
  model::Amount upper = 0;
  // A standing target outside these is replaced at once. A `most` of 0 is no limit.
  model::Amount least = 0;
  model::Amount most = 0;

  // The later guards will keep the target within these, so a move beyond them changes no pod. A
  // `ceiling` of 0 is no limit.
  model::Amount floor = 0;
  model::Amount ceiling = 0;
  // What classic makes of the same history, if the standing target is or will be inherited.
  std::optional<policy::Estimate> classic;

  // As in ResourceAdvice.
  Step decided_by = Step::kEstimate;
  Adjustment guard;
  model::Amount higher_limit = 0;
};

// One container.
struct Draft {
  const model::Size& size() const { return evidence.memo.size; }
  bool young() const { return evidence.minutes < 24 * 60; }
  // Whether applying a target will move that limit in proportion.
  bool MovesLimit(model::Resource resource) const {
    return limits_follow && size().LimitRatio(resource) > 0;
  }
  // The least request that brings such a limit with it. MovesLimit must hold.
  model::Amount RequestFor(model::Resource resource, model::Amount limit) const;

  // Its memo is brought up to date: the size is the pods' present one.
  policy::Evidence evidence;
  bool limits_follow = true;
  // Empty for a resource that is not controlled.
  model::PerResource<std::optional<Sizing>> resources;
};

// Each states what holds once it has run. A later guard wins over an earlier one. "The limit" is
// the one that the target will bring with it; where limits do not follow, see `higher_limit`.

// In memory.cc.
// Memory is not below the last day's peak.
void RecentUsage(Draft& draft);
// Nor below a peak that recurs by day or week, when it is due.
void RecurringPeak(Draft& draft);
// The memory limit is at least 15% above the peak of the last eight days.
void LimitHeadroom(Draft& draft);
// Page cache, and memory that follows its limit, do not raise the request.
void FollowsLimit(Draft& draft);
// Memory is not below what the kills of the last eight days call for, up to the cap on growth. That
// cap is never below usage, the present request, or the one that the owner gave.
void OomKills(Draft& draft);
// The limit does not fall below a declared heap plus its overhead, and the first kill takes it
// there. A heap that is a share of the limit stays larger than all the memory in use.
void Heap(Draft& draft);

// In cpu_limit.cc.
// A limit that starves the container is doubled. It does not fall to one that has starved it, nor
// below one that has throttled it, and stays a quarter above sustained usage.
void CpuLimit(Draft& draft);

// In evidence.cc.
// With under a day of history, or no samples, no target is below the present request.
void NoEvidence(Draft& draft);

inline constexpr std::array kSafetyGuards = {
    RecentUsage, RecurringPeak, LimitHeadroom, FollowsLimit, OomKills, Heap, CpuLimit, NoEvidence};

// In resizes.cc. It runs last, and only for a policy whose estimates have no bounds of their own.
struct ResizeInputs {
  const policy::Tuning& tuning;
  // The update mode resizes pods in place where it can.
  bool in_place;
  // Stands for the settings. When it changes, the targets follow at once. Not 0.
  uint8_t settings;
  // Differs between workloads.
  uint64_t seed;
};
// A pod may save up so many restarts, and gains so many a day.
inline constexpr float kSavedRestarts = 10;
inline constexpr float kRestartsPerDay = 2;
// Targets stand until one is outside its `least` and `most`, or a resize pays for the whole pod.
// None falls, unless above its `most`, while the pod is past its budget of restarts. Targets that
// classic left stand for one to two days at least. Sets the bounds so that the stock updater acts
// just when targets move, and leaves what is to be remembered in each memo's `hold`.
void PlanResizes(const ResizeInputs& inputs, std::span<Draft> pod);

// `amount` times `factor`, rounded up.
model::Amount Times(model::Amount amount, double factor);

}  // namespace vpa::engine::guards
