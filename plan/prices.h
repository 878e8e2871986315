// What requests are worth.
#pragma once

#include <string>

#include "capacity/prices.h"
#include "model/resource.h"

namespace vpa::plan {

// An hour of a core and of a GiB.
struct Prices {
  // OpenCost's.
  static Prices Default() {
    const capacity::PriceList defaults;
    return {defaults.core_hour, defaults.gib_hour};
  }

  bool given() const { return core_hour > 0 || gib_hour > 0; }
  // Of these cores and bytes.
  double Monthly(const model::PerResource<double>& units) const {
    return capacity::kHoursInMonth *
           (units[model::kCpu] * core_hour + units[model::kMemory] / (1 << 30) * gib_hour);
  }

  double core_hour = 0;
  double gib_hour = 0;
  std::string currency = "$";
};

}  // namespace vpa::plan
