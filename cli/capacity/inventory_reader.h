// Reads what the capacity analysis needs, from a cluster or from dumps.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "capacity/inventory.h"
#include "cli/kubectl.h"

namespace vpa::cli {

inline constexpr std::string_view kDumpCommand =
    "kubectl get nodes,pods,pdb,vpa,hpa,rs,rc,sts,ds,jobs,ns,pv,pvc,csinodes -A -o json";

// In every namespace. Of a cluster with no nodes it reads nothing more.
absl::StatusOr<capacity::Inventory> ListInventory(Kubectl& kubectl);
absl::StatusOr<capacity::Inventory> ReadDumps(std::span<const std::string> paths);

}  // namespace vpa::cli
