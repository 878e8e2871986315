#include "cli/figures.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "cli/command.h"
#include "explain/units.h"

namespace vpa::cli {

void AddPriceFlags(FlagSet& flags, Prices& prices, std::string help) {
  flags.Add("price-per-core-hour", &prices.core_hour, std::move(help));
  flags.Add("price-per-gib-hour", &prices.gib_hour, "Likewise for memory.");
  flags.Add("currency", &prices.currency, "Written before each cost.");
}

absl::Status ValidatePrices(const Prices& prices) {
  RETURN_IF_ERROR(RequireAmount("price-per-core-hour", prices.core_hour));
  return RequireAmount("price-per-gib-hour", prices.gib_hour);
}

std::string ShowMoney(std::string_view currency, double amount) {
  const bool cents = std::abs(amount) < 100;
  std::string digits = absl::StrFormat("%.*f", cents ? 2 : 0, std::abs(amount));
  for (int i = static_cast<int>(digits.size()) - 3; !cents && i > 0; i -= 3) digits.insert(i, ",");
  return absl::StrCat(amount <= -capacity::kHalfCent ? "-" : "", currency, digits);
}

std::string ShowUnits(model::Resource resource, double units) {
  if (std::abs(units) < 0.0005) return "0";
  return absl::StrCat(units < 0 ? "-" : "", explain::FormatUnits(resource, std::abs(units)));
}

std::string WorkloadTitle(std::string_view ns, std::string_view kind, std::string_view name) {
  return absl::StrCat(ns, "/", name, kind == "Deployment" ? "" : absl::StrCat(" (", kind, ")"));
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
