// The costs and headline figures that the commands and their pages share.
#pragma once

#include <array>
#include <string>

#include "absl/status/status.h"
#include "base/flags.h"
#include "model/resource.h"
#include "plan/prices.h"
#include "policy/settings.h"
#include "report/page.h"

namespace vpa::cli {

using plan::Prices;

// The flags write into `prices`.
void AddPriceFlags(FlagSet& flags, Prices& prices,
                   std::string help = "Show costs on the page, at this price for CPU.");
absl::Status ValidatePrices(const Prices& prices);

// "$4.20", "-$1,250".
std::string ShowMoney(std::string_view currency, double amount);
// Cores or bytes that may be negative: "250m", "-1.50Gi", "0".
std::string ShowUnits(model::Resource resource, double units);
// "shop/api" for a Deployment, and otherwise as in "shop/db (StatefulSet)".
std::string WorkloadTitle(std::string_view ns, std::string_view kind, std::string_view name);

// The change from `before` to `after` as a fraction; unknown unless `before` is positive.
double ChangeOf(double before, double after);

inline report::Colour ColourOf(policy::Kind kind) {
  constexpr std::array<report::Colour, policy::kKinds.size()> kColours = {
      report::Colour::kClassic, report::Colour::kAdaptive};
  return kColours[static_cast<int>(kind)];
}

// A headline for going from `before` to `after`.
report::Figure ChangeFigure(std::string label, model::Resource resource, double before,
                            double after);
report::Figure SavingFigure(double saved, std::string caption);
// For requests that are freed, which save nothing until nodes go.
report::Figure FreedFigure(double worth, std::string_view when);

}  // namespace vpa::cli
