// Times and amounts as people and their tools write them. Errors quote the text and give the fix.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "model/resource.h"

namespace vpa::usage {

// Unix milliseconds, from Unix time in seconds, milliseconds, microseconds or nanoseconds (told
// apart by size), or from a date with the year first or with dots. No zone means UTC.
absl::StatusOr<int64_t> ParseTimeMs(std::string_view text);

// Nanocores or bytes, from a number of cores or bytes or a quantity such as 250m or 1Gi. A decimal
// comma and grouped digits are read where they can mean only one thing.
absl::StatusOr<int64_t> ParseReading(model::Resource resource, std::string_view text);

// From 0 to 1, or a percentage with its sign.
absl::StatusOr<double> ParseShare(std::string_view text);
// A whole number from 0.
absl::StatusOr<int64_t> ParseCount(std::string_view text);

}  // namespace vpa::usage
