// The input and output of the capacity analysis, for `snug capacity` and `snug report`.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "capacity/analysis.h"
#include "capacity/inventory.h"
#include "cli/kubectl.h"
#include "report/page.h"

namespace vpa::cli {

// Lists all that the analysis reads, in every namespace.
absl::StatusOr<capacity::Inventory> ListInventory(Kubectl& kubectl);

// For a terminal. `wide` adds where each pod would move.
std::string CapacityText(const capacity::Analysis& analysis, bool wide);

// As a part of the HTML report.
report::Section CapacitySection(const capacity::Analysis& analysis);

}  // namespace vpa::cli
