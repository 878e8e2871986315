// `snug serve`: the recommender.
#pragma once

#include "cli/command.h"

namespace vpa::cli {

Command ServeCommand();

}  // namespace vpa::cli
