// `snug export`: history from Prometheus as a trace file.
#pragma once

#include "cli/command.h"

namespace vpa::cli {

Command ExportCommand();

}  // namespace vpa::cli
