// The costs and headline figures that the HTML pages share.
#pragma once

#include <array>
#include <string>

#include "absl/status/status.h"
#include "base/flags.h"
#include "model/resource.h"
#include "policy/settings.h"
#include "report/page.h"

namespace vpa::cli {

// What CPU and memory cost.
struct Prices {
  // The flags write into this object.
  void AddFlags(FlagSet& flags,
                std::string help = "Show costs on the page, at this price for CPU.");
  absl::Status Validate() const;

  bool given() const { return core_hour > 0 || gib_hour > 0; }
  // For 730 hours of these cores and bytes.
  double Monthly(const model::PerResource<double>& units) const;

  double core_hour = 0;
  double gib_hour = 0;
  std::string currency = "$";
};

// "$4.20", "-$1,250".
std::string ShowMoney(std::string_view currency, double amount);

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
