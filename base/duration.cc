#include "base/duration.h"

#include <cstdint>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace vpa {
namespace {

constexpr absl::Duration kLongest = absl::Nanoseconds(std::numeric_limits<int64_t>::max());

constexpr struct {
  std::string_view name;
  absl::Duration length;
} kPrometheusUnits[] = {{"y", absl::Hours(24 * 365)}, {"w", absl::Hours(24 * 7)},
                        {"d", absl::Hours(24)},       {"h", absl::Hours(1)},
                        {"m", absl::Minutes(1)},      {"s", absl::Seconds(1)},
                        {"ms", absl::Milliseconds(1)}};

}  // namespace

absl::StatusOr<absl::Duration> ParseGoDuration(std::string_view text) {
  absl::Duration duration;
  // Abseil has Go's syntax, less its two signs for micro, plus "inf".
  if (absl::ParseDuration(absl::StrReplaceAll(text, {{"µ", "u"}, {"μ", "u"}}), &duration) &&
      absl::AbsDuration(duration) <= kLongest) {
    return absl::Trunc(duration, absl::Nanoseconds(1));
  }
  return absl::InvalidArgumentError(absl::EndsWith(text, "d")
                                        ? "days are not a unit here; write hours, like 48h"
                                        : "expected a duration like 30s, 5m or 1h30m");
}

absl::StatusOr<absl::Duration> ParsePrometheusDuration(std::string_view text) {
  if (text == "0") return absl::ZeroDuration();
  absl::Duration total;
  std::string_view rest = text;
  for (const auto& [name, length] : kPrometheusUnits) {
    const size_t digits = rest.find_first_not_of("0123456789");
    if (digits == rest.npos) break;
    const std::string_view after = rest.substr(digits);
    int64_t count = 0;
    if (after.substr(0, after.find_first_of("0123456789")) != name) continue;
    if (!absl::SimpleAtoi(rest.substr(0, digits), &count)) break;
    total += length * count;
    rest = after.substr(name.size());
  }
  if (!text.empty() && rest.empty() && total <= kLongest) return total;
  return absl::InvalidArgumentError("expected a duration like 30m, 1h or 8d");
}

std::string FormatPrometheusDuration(absl::Duration duration) {
  std::string text;
  for (const auto& [name, length] : kPrometheusUnits) {
    if (length > absl::Hours(24)) continue;  // 8d reads better than 1w1d
    const int64_t count = absl::IDivDuration(duration, length, &duration);
    if (count > 0) absl::StrAppend(&text, count, name);
  }
  return text.empty() ? "0s" : text;
}

}  // namespace vpa
