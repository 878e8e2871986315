#include "cli/plan_view.h"

#include <algorithm>
#include <tuple>

#include "cli/planner.h"

namespace vpa::cli {

void AddPlanView(Kubectl& kubectl, const engine::Options& options, overview::Overview& overview) {
  Progress quiet(true);
  const absl::StatusOr<plan::Plan> plan = MakePlan(kubectl, {.engine = options}, quiet);
  if (!plan.ok()) return;
  for (const plan::Workload& own : plan->workloads) {
    if (own.vpa.empty() && !own.risks.empty())
      overview.risks_without_vpa.push_back({own.ns, own.kind + "/" + own.name, own.risks});
    if (own.vpa.empty() || own.status != plan::Status::kReview) continue;
    const auto key = [](const overview::Workload& shown) { return std::tie(shown.ns, shown.name); };
    const auto shown =
        std::ranges::lower_bound(overview.workloads, std::tie(own.ns, own.vpa), {}, key);
    if (shown != overview.workloads.end() && key(*shown) == std::tie(own.ns, own.vpa) &&
        shown->update_mode == "Off") {
      shown->held_back = own.reasons;
    }
  }
}

}  // namespace vpa::cli
