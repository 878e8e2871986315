// Amounts for people to read.
#pragma once

#include <string>
#include <string_view>

#include "model/resource.h"

namespace vpa::explain {

inline constexpr model::PerResource<std::string_view> kResourceTitles = {"CPU", "Memory"};

// Cores or bytes to three digits or so: "250m", "12.5", "1.50Gi".
std::string FormatUnits(model::Resource resource, double units);

inline std::string FormatAmount(model::Resource resource, model::Amount amount) {
  return FormatUnits(resource, model::InUnits(resource, amount));
}
inline std::string ShowBytes(int64_t bytes) { return FormatAmount(model::kMemory, bytes); }

}  // namespace vpa::explain
