#include "recommender/cluster/run_sizes.h"

#include <algorithm>

namespace vpa::recommender {
namespace {

// The kubelet too takes a run of this length as the end of a crash loop.
constexpr absl::Duration kShortRun = absl::Minutes(10);
// Such a run and the kubelet's longest back-off, with room to spare.
constexpr absl::Duration kLoopGap = absl::Minutes(30);

constexpr model::Amount kLeastStep = 200 << 20;
constexpr absl::Duration kStepEvery = absl::Minutes(15);
// No advice multiplies a size by this much, so someone has set it by hand.
constexpr model::Amount kSetByHand = 6;

// Zero is none, and so cannot be compared.
model::Amount Lower(model::Amount before, model::Amount now) {
  return before > 0 && now > 0 ? std::min(before, now) : before;
}

}  // namespace

void RunSizes::Update(const model::PodSize* before, PodObject& pod) {
  if (before == nullptr) loops_.clear();
  for (ReportedKill& report : pod.kills) {
    if (const model::Size* known = before != nullptr ? before->Find(report.container) : nullptr) {
      const auto [request, limit] = MemorySize::Of(*known, before->memory_limit);
      model::OomKill& kill = report.kill;
      // The run may have ended before or after a resize in the same update.
      kill.memory_bytes = Lower(request, kill.memory_bytes);
      kill.limit_bytes = Lower(limit, kill.limit_bytes);
      kill.answered = false;
    }
    if (report.ran_for && report.ran_for < kShortRun) BoundCrashLoop(report);
  }
}

// A kubelet can report the resize of a stopped container as done while the pod's cgroup keeps its
// old limit. So a crash loop is believed to have outgrown its first size by one step at most, and
// by one more for each kStepEvery that it lasts. A step is that first size, or kLeastStep.
void RunSizes::BoundCrashLoop(ReportedKill& report) {
  model::OomKill& kill = report.kill;
  const CrashLoop fresh = {report.container,
                           kill.time,
                           kill.time,
                           {kill.memory_bytes, kill.limit_bytes},
                           kill.memory_bytes};
  const auto loop = std::ranges::find(loops_, report.container, &CrashLoop::container);
  if (loop == loops_.end()) return loops_.push_back(fresh);
  if (kill.time - loop->last > kLoopGap ||
      kill.memory_bytes > kSetByHand * std::max(loop->last_request, kLeastStep))
    *loop = fresh;
  loop->last = std::max(loop->last, kill.time);
  loop->last_request = kill.memory_bytes;

  const double steps = 1 + std::max(absl::FDivDuration(kill.time - loop->first, kStepEvery), 0.0);
  const auto bound = [&](model::Amount size, model::Amount first) {
    return std::min(
        size, first + model::ToAmount(steps * static_cast<double>(std::max(first, kLeastStep))));
  };
  kill.memory_bytes = bound(kill.memory_bytes, loop->first_size.request);
  kill.limit_bytes = bound(kill.limit_bytes, loop->first_size.limit);
}

}  // namespace vpa::recommender
