// A plan in the forms that people and programs read.
#pragma once

#include <string>

#include "plan/plan.h"
#include "report/page.h"

namespace vpa::cli {

// With `wide`, also the workloads that stay as they are.
std::string PlanTable(const plan::Plan& plan, bool wide);
// A row for each container.
std::string PlanCsv(const plan::Plan& plan);
// For the description of a pull request.
std::string PlanMarkdown(const plan::Plan& plan);
// Its containers have timelines, unless the usage came from checkpoints.
report::Page PlanPage(const plan::Plan& plan);

}  // namespace vpa::cli
