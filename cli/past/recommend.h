// `snug recommend`: requests from past usage, for workloads that need have no VPA.
#pragma once

#include "cli/command.h"

namespace vpa::cli {

Command RecommendCommand();

}  // namespace vpa::cli
