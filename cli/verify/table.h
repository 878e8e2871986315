// A verification for people to read.
#pragma once

#include <string>

#include "verify/finding.h"

namespace vpa::cli {

// A row for each workload, then the reasons, the counts and the saving.
std::string VerifyTable(const verify::Report& report);

}  // namespace vpa::cli
