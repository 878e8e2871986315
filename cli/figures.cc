#include "cli/figures.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "cli/command.h"
#include "explain/units.h"

namespace vpa::cli {

void Prices::AddFlags(FlagSet& flags, std::string help) {
  flags.Add("price-per-core-hour", &core_hour, std::move(help));
  flags.Add("price-per-gib-hour", &gib_hour, "Likewise for memory.");
  flags.Add("currency", &currency, "Written before each cost.");
}

absl::Status Prices::Validate() const {
  RETURN_IF_ERROR(RequireAmount("price-per-core-hour", core_hour));
  return RequireAmount("price-per-gib-hour", gib_hour);
}

double Prices::Monthly(const model::PerResource<double>& units) const {
  return 730 * (units[model::kCpu] * core_hour + units[model::kMemory] / (1 << 30) * gib_hour);
}

std::string ShowMoney(std::string_view currency, double amount) {
  const bool cents = std::abs(amount) < 100;
  std::string digits = absl::StrFormat("%.*f", cents ? 2 : 0, std::abs(amount));
  for (int i = static_cast<int>(digits.size()) - 3; !cents && i > 0; i -= 3) digits.insert(i, ",");
  return absl::StrCat(amount <= -0.005 ? "-" : "", currency, digits);
}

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

report::Figure FreedFigure(double worth, std::string_view when) {
  return {worth < 0 ? "Requests added, a month" : "Requests freed, a month", report::Unit::kMoney,
          std::abs(worth), absl::StrCat(when, worth < 0 ? "" : "; saved only as nodes go")};
}

}  // namespace vpa::cli
