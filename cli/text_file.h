// Reads a whole file that a user names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace vpa::cli {

// About 2 KiB a workload, and three times that once indented.
inline constexpr size_t kMaxPlanBytes = size_t{256} << 20;

// As usage::TextInput gives it. `advice` ends the error for a file that is too large, or not text.
absl::StatusOr<std::string> ReadTextFile(const std::string& path, size_t most_bytes,
                                         std::string_view advice);

inline absl::StatusOr<std::string> ReadPlanFile(const std::string& path) {
  return ReadTextFile(path, kMaxPlanBytes,
                      "save a plan with `snug plan -o json > plan.json`, if need be one namespace "
                      "at a time, with -n");
}

}  // namespace vpa::cli
