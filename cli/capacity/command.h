// `snug capacity`.
#pragma once

#include "absl/status/statusor.h"
#include "cli/command.h"
#include "cli/kubectl.h"

namespace vpa::cli {

Command CapacityCommand();

}  // namespace vpa::cli
