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
constexpr double kMostSteps = 8;

// Zero is none, and so cannot be compared.
model::Amount Lower(model::Amount before, model::Amount now) {
  return before > 0 && now > 0 ? std::min(before, now) : before;
}

}  // namespace

void RunSizes::Update(std::span<const std::string> containers, PodObject& pod) {
  if (containers.empty()) loops_.reset();
  for (ReportedKill& report : pod.kills) {
    const auto known = std::ranges::find(containers, report.container);
    if (known != containers.end()) {
      const auto [request, limit] = sizes_[known - containers.begin()];
      model::OomKill& kill = report.kill;
      // A run that has just ended may have ended before or after a resize in the same update.
      kill.memory_bytes = report.in_last_state ? request : Lower(request, kill.memory_bytes);
      kill.limit_bytes = report.in_last_state ? limit : Lower(limit, kill.limit_bytes);
      kill.answered = false;
    }
    if (report.kill.ran_for && report.kill.ran_for < kShortRun) BoundCrashLoop(report);
  }
  sizes_ = std::move(pod.sizes);
}

// A kubelet can report the resize of a stopped container as done while the pod's cgroup keeps its
// old limit. So a crash loop is believed to have outgrown its first size by one step at most, and
// by one more for each kStepEvery that it lasts. A step is that first size, or kLeastStep.
void RunSizes::BoundCrashLoop(ReportedKill& report) {
  model::OomKill& kill = report.kill;
  if (!loops_) loops_ = std::make_unique<std::vector<CrashLoop>>();
  const CrashLoop fresh = {
      report.container, kill.time, kill.time, {kill.memory_bytes, kill.limit_bytes}};
  const auto loop = std::ranges::find(*loops_, report.container, &CrashLoop::container);
  if (loop == loops_->end()) return loops_->push_back(fresh);
  if (kill.time - loop->last > kLoopGap) *loop = fresh;
  loop->last = std::max(loop->last, kill.time);

  const double steps =
      std::clamp(1 + absl::FDivDuration(kill.time - loop->first, kStepEvery), 1.0, kMostSteps);
  const auto bound = [&](model::Amount size, model::Amount first) {
    return std::min(
        size, first + model::ToAmount(steps * static_cast<double>(std::max(first, kLeastStep))));
  };
  kill.memory_bytes = bound(kill.memory_bytes, loop->first_size.request);
  kill.limit_bytes = bound(kill.limit_bytes, loop->first_size.limit);
}

}  // namespace vpa::recommender
