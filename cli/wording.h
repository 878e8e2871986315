// Times and amounts as every command words them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "explain/units.h"
#include "model/resource.h"

namespace vpa::cli {

using explain::FormatAmount;
using explain::FormatUnits;

inline constexpr model::PerResource<std::string_view> kResourceTitles = {"CPU", "Memory"};

// "2024-05-31 12:00 UTC".
std::string ShowTime(absl::Time time);
// "45 minutes", "5 hours" or "2.5 days".
std::string ShowSpan(absl::Duration span);

inline std::string ShowBytes(int64_t bytes) { return FormatAmount(model::kMemory, bytes); }

}  // namespace vpa::cli
