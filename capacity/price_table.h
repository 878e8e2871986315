// Reads prices by instance type, from CSV as people save it. docs/capacity.md has the format.
#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"
#include "capacity/prices.h"

namespace vpa::capacity {

inline constexpr size_t kMaxPriceTableBytes = size_t{4} << 20;

// Lines end with "\n". An error names the line and the fix.
absl::StatusOr<PriceTable> ParsePriceTable(std::string_view text);

}  // namespace vpa::capacity
