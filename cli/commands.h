// The table of subcommands.
#pragma once

#include <vector>

#include "cli/command.h"

namespace vpa::cli {

// In the order that help lists them.
std::vector<Command> Commands();

}  // namespace vpa::cli
