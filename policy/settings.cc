#include "policy/settings.h"

#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace vpa::policy {
namespace {

template <typename Enum>
absl::StatusOr<Enum> ParseName(std::string_view text, std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(text), names[i])) {
      return static_cast<Enum>(i);
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "expected ", absl::StrJoin(names.first(names.size() - 1), ", "), " or ", names.back()));
}

}  // namespace

absl::StatusOr<Kind> ParsePolicy(std::string_view text) {
  return ParseName<Kind>(text, kPolicyNames);
}

absl::StatusOr<Risk> ParseRisk(std::string_view text) { return ParseName<Risk>(text, kRiskNames); }

}  // namespace vpa::policy
