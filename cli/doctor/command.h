// `snug doctor`: what is wrong with a cluster's vertical autoscaling, and how to mend it.
#pragma once

#include "cli/command.h"

namespace vpa::cli {

Command DoctorCommand();

}  // namespace vpa::cli
