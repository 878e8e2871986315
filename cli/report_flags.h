// What the commands that write an HTML page share: prices, and headline figures.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "base/flags.h"
#include "model/resource.h"
#include "report/page.h"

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

// The change from `before` to `after` as a fraction; unknown unless `before` is positive.
double ChangeOf(double before, double after);

// A headline for going from `before` to `after`.
report::Figure ChangeFigure(std::string label, model::Resource resource, double before,
                            double after);
report::Figure SavingFigure(double saved, std::string caption);

}  // namespace vpa::cli
