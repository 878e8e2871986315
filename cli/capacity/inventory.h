// Reads an inventory from a live cluster.
#pragma once

#include "absl/status/statusor.h"
#include "capacity/inventory.h"
#include "cli/kubectl.h"

namespace vpa::cli {

// Lists all that the analysis reads, in every namespace.
absl::StatusOr<capacity::Inventory> ListInventory(Kubectl& kubectl);

}  // namespace vpa::cli
