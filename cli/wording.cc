#include "cli/wording.h"

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace vpa::cli {

std::string ShowTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", time, absl::UTCTimeZone());
}

std::string ShowSpan(absl::Duration span) {
  if (span >= absl::Hours(48)) return absl::StrFormat("%.1f days", absl::ToDoubleHours(span) / 24);
  if (span >= absl::Hours(2)) return Count(absl::ToInt64Hours(span), "hour");
  return Count(absl::ToInt64Minutes(span), "minute");
}

}  // namespace vpa::cli
