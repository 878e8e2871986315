// The sizes in the JSON of `snug plan`.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "capacity/sizes.h"

namespace vpa::capacity {

struct PlanSizes {
  Sizes safe;
  // With the changes for review, and after all further steps, where the plan has any.
  std::vector<Sizes> others;
};

absl::StatusOr<PlanSizes> ReadPlanSizes(std::string_view json);

}  // namespace vpa::capacity
