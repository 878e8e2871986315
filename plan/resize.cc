#include "plan/resize.h"

#include <algorithm>
#include <cmath>

#include "engine/guards/guards.h"
#include "engine/guards/safety.h"

namespace vpa::plan {
namespace {

using engine::Step;
using engine::guards::Times;
using model::Amount;
using model::Resource;

constexpr Amount kMi = 1 << 20;
// A change is trivial under this share of the request, or under this amount.
constexpr double kLeastShare = 0.1;
constexpr model::Usage kLeastChange = {20, 32 * kMi};
// Of a limit that had room over its request, and that the request has now reached.
constexpr double kBurst = 1.25;

// Whether the pods come to harm as they are.
bool IsUrgent(const engine::ResourceAdvice& advice, Amount request, Amount target) {
  constexpr Step kSteps[] = {Step::kOomKill, Step::kGrowthCap, Step::kCpuLimit, Step::kHpaMax,
                             Step::kHpaStarved};
  return advice.higher_limit > 0 ||
         (target > request && std::ranges::count(kSteps, advice.guard.step) > 0);
}

Amount LimitFor(const ResizeInputs& inputs, Amount request, Amount needed) {
  const auto& [present_request, present_limit] = inputs.present;
  if (inputs.drops_limit) return 0;
  if (inputs.limit_ratio == 1) return request;
  if (inputs.limit_ratio > 0) {
    return request == present_request
               ? present_limit
               : RoundUp(inputs.resource, Times(request, inputs.limit_ratio));
  }
  if (present_limit == 0) return 0;
  if (request > present_request && std::max(needed, request) >= present_limit) {
    needed = std::max(needed, Times(request, present_request < present_limit ? kBurst : 1));
  }
  return needed > present_limit ? std::max(RoundUp(inputs.resource, needed), request)
                                : present_limit;
}

}  // namespace

Amount RoundUp(Resource resource, Amount amount) {
  constexpr std::array<std::array<Amount, 2>, 5> kCpuUnits = {
      {{100, 5}, {250, 10}, {1000, 50}, {4000, 100}, {INT64_MAX, 250}}};
  constexpr std::array<std::array<Amount, 2>, 5> kMemoryUnits = {{{256 * kMi, 16 * kMi},
                                                                  {1024 * kMi, 32 * kMi},
                                                                  {4096 * kMi, 128 * kMi},
                                                                  {16384 * kMi, 256 * kMi},
                                                                  {INT64_MAX, 1024 * kMi}}};
  const auto& units = resource == model::kCpu ? kCpuUnits : kMemoryUnits;
  const Amount unit =
      std::ranges::find_if(units, [&](const auto& own) { return amount <= own[0]; })->back();
  return (amount + unit - 1) / unit * unit;
}

Resized Resize(const ResizeInputs& inputs, const engine::ResourceAdvice& advice) {
  const Resource resource = inputs.resource;
  const Amount request = inputs.present.request;
  const Amount target = AmountOf(resource, advice.target);
  const bool urgent = IsUrgent(advice, request, target);
  if (!urgent && (inputs.young || !advice.measured)) return {inputs.present, request};

  // Usage under a limit that is too low is no measure of the need.
  const bool may_cut = inputs.may_cut && advice.higher_limit == 0;
  const Amount for_limit =
      inputs.limit_ratio > 0 ? Times(inputs.least_limit, 1 / inputs.limit_ratio) : 0;
  const Amount least =
      std::max(may_cut ? std::min(request, std::max(inputs.floor, for_limit)) : request,
               inputs.range.min[resource]);
  const bool capped =
      engine::guards::Of(advice.decided_by).cap == engine::guards::Guard::Cap::kLowers;
  const Amount wanted = std::max(target, least);
  Amount goal = capped ? wanted : RoundUp(resource, wanted);
  if (wanted <= request) goal = std::min(goal, request);
  Amount next =
      std::max(goal, std::min(request, RoundUp(resource, Times(request, 1 - inputs.max_step))));

  // Rounding up makes no raise worth it.
  const Amount change = wanted > request ? wanted - request : request - next;
  const bool trivial = change < std::max(Times(request, kLeastShare), kLeastChange[resource]);
  if (trivial && request > 0 && !(urgent && next > request)) goal = next = request;
  const Amount limit = LimitFor(inputs, next, advice.higher_limit);
  if (const double ratio = inputs.range.max_ratio[resource]; ratio >= 1 && limit > 0) {
    const Amount valid = Times(limit, 1 / ratio);
    if (next < valid) next = std::min(RoundUp(resource, valid), valid <= request ? request : limit);
    goal = std::max(goal, std::min(next, valid));
  }
  const bool by_limit = advice.higher_limit > 0 || (urgent && advice.guard.step == Step::kCpuLimit);
  return {{next, limit}, goal, by_limit};
}

}  // namespace vpa::plan
