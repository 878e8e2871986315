#include <algorithm>

#include "engine/guards/safety.h"

namespace vpa::engine::guards {
namespace {

// Of the limit over sustained usage. Closer than the second, it throttles most bursts.
constexpr double kHeadroom = 1.25;
constexpr double kLeastHeadroom = 1.1;

}  // namespace

void CpuLimit(Draft& draft) {
  using model::kCpu;
  const model::Amount limit = draft.size().limit[kCpu];
  if (!draft.resources[kCpu] || limit == 0) return;
  Sizing& own = *draft.resources[kCpu];
  const auto& cpu = draft.evidence.cpu;
  const model::Amount needed = std::max(cpu.escape_limit, cpu.least_limit);
  if (!draft.MovesLimit(kCpu)) {
    if (limit < cpu.escape_limit) own.higher_limit = needed;
    return;
  }
  const auto request_for = [&](double headroom) {
    return draft.RequestFor(kCpu, std::max(needed, Times(cpu.busy, headroom)));
  };
  own.Raise(Step::kCpuLimit, request_for(kHeadroom), request_for(kLeastHeadroom));
}

}  // namespace vpa::engine::guards
