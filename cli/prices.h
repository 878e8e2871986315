// What CPU and memory cost, for the commands that write an HTML page.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "base/flags.h"
#include "model/resource.h"

namespace vpa::cli {

struct Prices {
  // The flags write into this object.
  void AddFlags(FlagSet& flags);
  absl::Status Validate() const;

  bool given() const { return core_hour > 0 || gib_hour > 0; }
  // For 730 hours of these cores and bytes.
  double Monthly(const model::PerResource<double>& units) const;

  double core_hour = 0;
  double gib_hour = 0;
  std::string currency = "$";
};

}  // namespace vpa::cli
