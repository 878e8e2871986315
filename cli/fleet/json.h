// The JSON of `snug status` and `snug explain`. docs/cli.md describes it.
#pragma once

#include <string>

#include "cli/fleet/fleet.h"

namespace vpa::cli::fleet {

std::string StatusJson(const Fleet& fleet);
// Of the fleet's one workload.
std::string ExplanationJson(const Fleet& fleet);

}  // namespace vpa::cli::fleet
