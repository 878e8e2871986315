// --write: makes changes in a checkout, and tells what it did.
#pragma once

#include <span>
#include <string>

#include "absl/status/status.h"
#include "plan/change.h"

namespace vpa::cli {

// Reports on standard error: the files that it edited, and a snippet for each change that it could
// not place, which is no failure. On failure, every file is as it was.
absl::Status WriteCheckout(const std::string& directory, std::span<const plan::Change> changes);

}  // namespace vpa::cli
