#include "explain/units.h"

#include "absl/strings/str_format.h"

namespace vpa::explain {
namespace {

std::string ThreeDigits(double value, std::string_view unit) {
  return absl::StrFormat("%.*f%s", value < 10 ? 2 : (value < 100 ? 1 : 0), value, unit);
}

}  // namespace

std::string FormatUnits(model::Resource resource, double units) {
  if (resource == model::kCpu) {
    return units < 1 ? absl::StrFormat("%.0fm", units * 1000) : ThreeDigits(units, "");
  }
  if (units < 1024) return absl::StrFormat("%.0f", units);
  constexpr std::string_view kUnits[] = {"Ki", "Mi", "Gi", "Ti", "Pi"};
  size_t unit = 0;
  units /= 1024;
  for (; units >= 1024 && unit + 1 < std::size(kUnits); ++unit) units /= 1024;
  return ThreeDigits(units, kUnits[unit]);
}

}  // namespace vpa::explain
