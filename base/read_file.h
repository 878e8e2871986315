// Reads small files whole.
#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace vpa {

// Errors name the path. NotFound if it does not exist; InvalidArgument past `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

}  // namespace vpa
