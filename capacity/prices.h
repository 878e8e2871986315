// What nodes cost.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "capacity/node.h"
#include "capacity/resources.h"
#include "hpa/load.h"

namespace vpa::capacity {

inline constexpr double kHoursInMonth = 730;
// A smaller amount of money rounds to nothing.
inline constexpr double kHalfCent = 0.005;

// An hour of that CPU and memory at the default rates, for weighing requests against each other.
inline double DefaultCostOf(const Resources& amounts) {
  return hpa::CostOf(static_cast<double>(amounts.cpu) / 1000, static_cast<double>(amounts.memory));
}

// In order of precedence. The last two are rates per core and GiB.
enum class PriceSource : uint8_t { kTable, kOpenCost, kFlags, kDefault };
inline constexpr std::array<std::string_view, 4> kPriceSourceNames = {"table", "opencost", "flags",
                                                                      "default"};

struct Price {
  double hourly = 0;
  PriceSource source = PriceSource::kDefault;
};

// A row of the table by instance type.
struct TypePrice {
  friend bool operator==(const TypePrice&, const TypePrice&) = default;

  std::string name;
  double hourly = 0;
  // Each is 0 or empty if it is not given.
  Resources capacity;
  std::string arch;
};

// By the type's name in lower case, and whether the price is for spot nodes.
using PriceTable = std::map<std::pair<std::string, bool>, TypePrice>;

struct PriceList {
  // A spot node takes an on-demand row only if OpenCost has no price for it either.
  Price Of(const Node& node) const;

  PriceTable table;
  absl::flat_hash_map<std::string, double> by_node;  // OpenCost's, by the hour
  double core_hour = hpa::CostOf(1, 0);
  double gib_hour = hpa::CostOf(0, 1 << 30);
  bool rates_given = false;
  std::string currency = "$";
};

}  // namespace vpa::capacity
