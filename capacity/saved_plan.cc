#include "capacity/saved_plan.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace vpa::capacity {
namespace {

// `part` is "after" or "goal", and `outcome` the name of the same in an HPA's outlook. With no
// part, the workload stays as it is.
WorkloadSize SizeOf(kube::Value workload, std::string_view part, std::string_view outcome) {
  WorkloadSize size;
  workload.Get("containers").ForEachElement([&](kube::Value container) {
    if (part.empty()) return;
    const Resources before = Resources::Read(container.Get("before"), 0, "requests");
    const Resources after = Resources::Read(container.Get(part), 0, "requests");
    // What stays is left to the pods, which may have other sizes than their template.
    Target target;
    if (after.cpu > 0 && after.cpu != before.cpu) target.cpu = after.cpu;
    if (after.memory > 0 && after.memory != before.memory) target.memory = after.memory;
    if (target != Target()) size.targets.emplace(container.Get("name").String(), target);
  });
  const kube::Value outlook = workload.Get("hpa").Get("outlook");
  const auto peak = [&](std::string_view name) {
    return outlook.present() ? outlook.Get(name).Get("most_replicas").Int()
                             : workload.Get("most_replicas").Int();
  };
  size.peak_today = peak("today");
  size.peak_after = peak(outcome);
  return size;
}

// As where a VPA or pod-level resources decide what the pods get, whatever their template says.
bool HasNoEffect(kube::Value workload) {
  const kube::Value saving = workload.Get("saving");
  return saving.present() && saving.Get("cpu_cores").Double() == 0 &&
         saving.Get("memory_bytes").Double() == 0;
}

}  // namespace

absl::StatusOr<PlanSizes> ReadPlanSizes(std::string_view json) {
  constexpr std::string_view kAdvice = "; save a plan with `snug plan -o json > plan.json`";
  kube::Document document;
  const absl::StatusOr<kube::Value> plan = document.Parse(kube::Encoding::kJson, json);
  if (!plan.ok()) return absl::InvalidArgumentError(absl::StrCat(plan.status().message(), kAdvice));
  if (plan->Get("version").Json() != "1" || !plan->Get("workloads").present() ||
      !plan->Get("total").present()) {
    return absl::InvalidArgumentError(absl::StrCat("it is not a plan of version 1", kAdvice));
  }
  PlanSizes sizes = {.safe = {.name = "the plan's safe changes"}};
  Sizes reviewed = {.name = "Also make the plan's changes that need review."};
  Sizes goal = {.name =
                    "Plan again once the safe changes have run for a day, until no step is left."};
  bool has_reviews = false;
  bool has_steps = false;
  plan->Get("workloads").ForEachElement([&](kube::Value workload) {
    const std::string key =
        WorkloadKey(workload.Get("namespace").String(), workload.Get("kind").String(),
                    workload.Get("name").String());
    const std::string_view status = workload.Get("status").String();
    const bool for_review = status == "review" && !HasNoEffect(workload);
    const WorkloadSize kept = SizeOf(workload, "", "today");
    const WorkloadSize changed = SizeOf(workload, "after", "target");
    sizes.safe.workloads[key] = status == "safe" ? changed : kept;
    reviewed.workloads[key] = status == "safe" || for_review ? changed : kept;
    goal.workloads[key] = status == "safe" ? SizeOf(workload, "goal", "goal") : kept;
    has_reviews |= for_review;
    has_steps |= goal.workloads[key].targets != sizes.safe.workloads[key].targets;
  });
  if (!plan->status().ok())
    return absl::InvalidArgumentError(absl::StrCat(plan->status().message(), kAdvice));
  if (has_reviews) sizes.others.push_back(std::move(reviewed));
  if (has_steps) sizes.others.push_back(std::move(goal));
  return sizes;
}

}  // namespace vpa::capacity
