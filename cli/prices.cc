#include "cli/prices.h"

#include <utility>

#include "base/status.h"
#include "cli/engine_flags.h"
#include "cli/flag_checks.h"
#include "cli/terminal.h"

namespace vpa::cli {

void Prices::AddFlags(FlagSet& flags) {
  flags.Add("price-per-core-hour", &core_hour, "Show costs on the page, at this price for CPU.");
  flags.Add("price-per-gib-hour", &gib_hour, "Likewise for memory.");
  flags.Add("currency", &currency, "Written before each cost.");
}

absl::Status Prices::Validate() const {
  for (const auto& [flag, price] :
       {std::pair("price-per-core-hour", core_hour), {"price-per-gib-hour", gib_hour}}) {
    RETURN_IF_ERROR(RequireAmount(flag, price));
  }
  return absl::OkStatus();
}

double Prices::Monthly(const model::PerResource<double>& units) const {
  return 730 * (units[model::kCpu] * core_hour + units[model::kMemory] / (1 << 30) * gib_hour);
}

}  // namespace vpa::cli
