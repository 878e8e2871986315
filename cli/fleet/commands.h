// The commands that show a cluster's recommendations.
#pragma once

#include "cli/command.h"

namespace vpa::cli {

// `snug status`: each container's request beside its target.
Command StatusCommand();
// `snug explain`: how one VPA's targets came about.
Command ExplainCommand();
// `snug report`: both, as one HTML page.
Command ReportCommand();

}  // namespace vpa::cli
