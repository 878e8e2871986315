#include "cli/figures.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "explain/units.h"

namespace vpa::cli {

double ChangeOf(double before, double after) {
  return before > 0 ? after / before - 1 : report::kUnknown;
}

report::Figure ChangeFigure(std::string label, model::Resource resource, double before,
                            double after) {
  report::Figure figure = {std::move(label), report::Unit::kChange, ChangeOf(before, after)};
  if (!(before > 0) || std::isnan(after)) return figure;
  const double difference = std::abs(after - before);
  figure.caption = absl::StrCat(explain::FormatUnits(resource, difference),
                                resource == model::kCpu && difference >= 1 ? " cores" : "",
                                after <= before ? " freed" : " more");
  figure.tone = after <= before ? report::Tone::kGood : report::Tone::kBad;
  return figure;
}

report::Figure SavingFigure(double saved, std::string caption) {
  return {saved < 0 ? "Extra cost a month" : "Saving a month", report::Unit::kMoney,
          std::abs(saved), std::move(caption),
          saved < 0 ? report::Tone::kBad : report::Tone::kGood};
}

}  // namespace vpa::cli
