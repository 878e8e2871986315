#include "usage/csv.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/plan/output.h"
#include "cli/plan/wording.h"

namespace vpa::cli {
namespace {

constexpr std::string_view kHeader =
    "namespace,kind,workload,group,container,injected,status,replicas,replicas_after,"
    "cpu_request_cores,cpu_request_cores_after,cpu_limit_cores,cpu_limit_cores_after,cpu_goal_"
    "cores,"
    "memory_request_bytes,memory_request_bytes_after,memory_limit_bytes,memory_limit_bytes_after,"
    "memory_goal_bytes,"
    "monthly_saving,monthly_saving_if_reviewed,risks,reasons,notes,annotations\n";

// A workload's saving stands in its `first` row alone, so that the column can be summed.
void AppendRow(const plan::Plan& plan, const plan::Workload& workload,
               const plan::Container& container, bool first, std::string& out) {
  const auto text = [&](std::string_view cell) {
    usage::AppendCell(cell, out);
    out += ',';
  };
  text(workload.ns);
  text(workload.kind);
  text(workload.name);
  text(plan.group_by.empty() ? workload.ns : workload.labels.Find(plan.group_by).value_or(""));
  text(container.name);
  text(container.injected ? "true" : "false");
  text(NameOf(workload.status));
  absl::StrAppendFormat(&out, "%g,%g,", workload.replicas, workload.replicas_after);
  for (const model::Resource resource : model::kResources) {
    const auto amount = [&](const model::Usage& amounts) {
      if (amounts[resource] >= 0)
        usage::AppendDecimal(amounts[resource], resource == model::kCpu ? 1000 : 1, out);
      out += ',';
    };
    for (const plan::Part part : plan::kParts) {
      amount(container.before[part]);
      amount(container.after[part]);
    }
    amount(container.goal);
  }
  for (const plan::Status status : {plan::Status::kSafe, plan::Status::kReview}) {
    if (first && plan.prices.given() && workload.status == status)
      absl::StrAppendFormat(&out, "%.2f", plan.prices.Monthly(workload.Saving()));
    out += ',';
  }
  text(absl::StrJoin(workload.risks, "; "));
  text(absl::StrJoin(workload.reasons, " "));
  text(absl::StrJoin(container.notes, "; "));
  text(absl::StrJoin(container.annotations, " ", absl::PairFormatter("=")));
  out.back() = '\n';
}

}  // namespace

std::string PlanCsv(const plan::Plan& plan) {
  std::string out(kHeader);
  for (const plan::Workload& workload : plan.workloads) {
    if (workload.containers.empty()) AppendRow(plan, workload, {}, true, out);
    for (const plan::Container& container : workload.containers) {
      AppendRow(plan, workload, container, &container == workload.containers.data(), out);
    }
  }
  return out;
}

}  // namespace vpa::cli
