// What the commands for OpenShift's machine and autoscaler objects share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/flags.h"
#include "capacity/autoscaler.h"
#include "capacity/machineset.h"
#include "capacity/pool_size.h"
#include "cli/commands.h"
#include "cli/kubectl.h"

namespace vpa::cli {

void AddDryRunFlag(FlagSet& flags, bool* dry_run);
void AddNodeCeilingFlag(FlagSet& flags, int64_t* ceiling);
// A decimal number that stays unset unless it is given.
void AddOptionalFlag(FlagSet& flags, std::string name, std::optional<int64_t>* value,
                     std::string help);

// Sorted by namespace and name. These say so if the cluster lacks the API.
absl::StatusOr<std::vector<capacity::MachineSet>> ListMachineSets(Kubectl& kubectl);

struct Pools {
  static absl::StatusOr<Pools> List(Kubectl& kubectl);
  capacity::PoolSize SizeOf(const capacity::MachineSet& set) const {
    return capacity::SizeOf(set, autoscalers);
  }

  std::vector<capacity::MachineSet> sets;
  std::vector<capacity::MachineAutoscaler> autoscalers;
};

struct Autoscaler {
  // Nothing if none is defined.
  static absl::StatusOr<std::optional<Autoscaler>> Find(Kubectl& kubectl);

  capacity::AutoscalerSettings settings;
  std::string json;
};

}  // namespace vpa::cli
