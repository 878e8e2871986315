// The safety guards of memory.
#include <algorithm>

#include "engine/guards/safety.h"

namespace vpa::engine::guards {
namespace {

using model::Amount;
using model::kMemory;
using policy::Basis;

// Classic's margin. Passing a limit kills, so no forecast may run closer to one than classic would.
constexpr double kHeadroom = 1.15;
constexpr double kLeastHeadroom = 1.08;
// Less cache than this share of the peak is not worth telling apart.
constexpr double kLeastCache = 0.1;
// Memory that has always filled its limit first gets this much more, to show whether it follows.
constexpr double kTrialRaise = 1.09;
constexpr double kTrialMargin = 1.05;
// A heap that takes this much of each byte that the request gains would feed its own growth.
constexpr double kFeedback = 0.5;

// For a guard whose reason is an amount of usage: explanations then start from that.
void Cover(Sizing& own, Step step, Basis basis, Amount usage, Amount wanted, Amount urgent) {
  if (!own.Raise(step, wanted, urgent)) return;
  own.estimate.basis = basis;
  own.estimate.percentile = 0;
  own.estimate.usage = usage;
  own.estimate.target = wanted;
  own.estimate.margin = static_cast<double>(wanted) / static_cast<double>(usage) - 1;
}

// `ratio` is what the limit gains for each byte of the request.
bool HeapFollowsLimit(const Draft& draft, double ratio) {
  const model::Size& size = draft.size();
  const double heap = size.heap.share * static_cast<double>(size.limit[kMemory]);
  return size.heap.share * ratio >= kFeedback &&
         static_cast<double>(draft.evidence.memory.recent_peak) <=
             model::Heap::WithJvmOverhead(heap);
}

}  // namespace

void RecentUsage(Draft& draft) {
  if (!draft.resources[kMemory]) return;
  const auto& memory = draft.evidence.memory;
  const Amount wanted = Times(memory.recent_peak, 1 + memory.least_margin);
  Cover(*draft.resources[kMemory], Step::kRecentUsage, Basis::kRecentPeak, memory.recent_peak,
        wanted, wanted);
}

void RecurringPeak(Draft& draft) {
  if (!draft.resources[kMemory]) return;
  const auto& memory = draft.evidence.memory;
  Cover(*draft.resources[kMemory], Step::kRecurringPeak, Basis::kWeeklyPeak, memory.due_later,
        Times(memory.due_later, 1 + memory.margin),
        Times(memory.due_soon, 1 + memory.least_margin));
}

void LimitHeadroom(Draft& draft) {
  if (!draft.resources[kMemory] || !draft.MovesLimit(kMemory)) return;
  const auto& memory = draft.evidence.memory;
  const Amount peak = std::max(memory.week_peak, memory.due_soon);
  draft.resources[kMemory]->Raise(Step::kLimitHeadroom,
                                  draft.RequestFor(kMemory, Times(peak, kHeadroom)),
                                  draft.RequestFor(kMemory, Times(peak, kLeastHeadroom)));
}

void FollowsLimit(Draft& draft) {
  const Amount request = draft.size().request[kMemory];
  if (!draft.resources[kMemory] || request == 0) return;
  Sizing& own = *draft.resources[kMemory];
  const auto& memory = draft.evidence.memory;
  if (memory.cache > Times(memory.week_peak, kLeastCache)) {
    const double rest =
        1 - static_cast<double>(memory.cache) / static_cast<double>(memory.week_peak);
    own.least = std::max(std::min(own.least, request), Times(own.least, rest));
    own.Lower(Step::kFollowsLimit, std::max(request, Times(own.target, rest)));
  }
  const Amount limit = draft.size().limit[kMemory];
  if (!draft.MovesLimit(kMemory)) {
    // A limit that stays must still rise to a target that passes it.
    const bool follows = limit > 0 && (memory.follows_limit || HeapFollowsLimit(draft, 1));
    if (follows) own.Lower(Step::kFollowsLimit, limit);
  } else if (memory.follows_limit || HeapFollowsLimit(draft, draft.size().LimitRatio(kMemory))) {
    own.Lower(Step::kFollowsLimit, request);
  } else if (memory.fills_limit) {
    own.Lower(Step::kFollowsLimit,
              std::max(Times(request, kTrialRaise), Times(memory.recent_peak, kTrialMargin)));
  }
}

void OomKills(Draft& draft) {
  const auto& memory = draft.evidence.memory;
  if (!draft.resources[kMemory] || memory.after_kills == 0) return;
  Sizing& own = *draft.resources[kMemory];
  const Amount wanted = Times(memory.after_kills, kHeadroom);
  const Amount cap = std::max(
      {memory.growth_cap, draft.size().request[kMemory], draft.evidence.memo.given_memory});
  const bool capped = memory.growth_cap > 0 && cap < wanted;
  const Amount target = capped ? cap : wanted;
  Cover(own, capped ? Step::kGrowthCap : Step::kOomKill,
        capped ? Basis::kGrowthCap : Basis::kOomKill, memory.after_kills, target, target);
  const Amount limit = draft.size().limit[kMemory];
  if (!draft.limits_follow && limit > 0 && limit < memory.after_kills) own.higher_limit = target;
}

void Heap(Draft& draft) {
  if (!draft.resources[kMemory] || !draft.MovesLimit(kMemory)) return;
  const auto& memory = draft.evidence.memory;
  const auto& [bytes, share, unreadable] = draft.size().heap;
  const Amount request = draft.size().request[kMemory];
  // An owner may declare more heap than the limit has room for, and get away with it.
  const Amount reach = std::max({request, draft.evidence.memo.given_memory, memory.growth_cap});
  Amount wanted = std::min(draft.RequestFor(kMemory, bytes), reach);
  if (share > 0) {
    const Amount limit = Times(memory.week_peak, kHeadroom / share);
    wanted = std::max(wanted, std::min(draft.RequestFor(kMemory, limit), request));
  }
  if (unreadable) wanted = std::max(wanted, request);
  draft.resources[kMemory]->Raise(Step::kHeap, wanted, wanted);
}

}  // namespace vpa::engine::guards
