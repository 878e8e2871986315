// The JSON of `snug status` and `snug explain`. docs/cli.md describes it.
#pragma once

#include <string>

#include "overview/overview.h"

namespace vpa::overview {

std::string StatusJson(const Overview& overview);
// Of the overview's one workload.
std::string ExplanationJson(const Overview& overview);

}  // namespace vpa::overview
