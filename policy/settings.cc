#include "policy/settings.h"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace vpa::policy {
namespace {

constexpr std::string_view kPrefix = "snug/";
constexpr double kLargestMargin = 10;
constexpr size_t kMostEntries = 100;
constexpr size_t kMostProblems = 10;
constexpr size_t kLongestQuote = 60;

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

// All but the container and the value.
std::optional<ClassicOverride> FindClassic(std::string_view name) {
  if (name == kMarginName) return ClassicOverride();
  for (const PercentileName& known : kPercentileNames) {
    for (const model::Resource resource : model::kResources) {
      if (name == NameFor(resource, known.pattern)) {
        return ClassicOverride{.percentile = known.value, .resource = resource};
      }
    }
  }
  return std::nullopt;
}

// A list such as "0.9, proxy=0.99".
absl::Status ReadClassic(ClassicOverride entry, std::string_view text, Settings& settings) {
  const bool is_margin = entry.percentile == nullptr;
  absl::Status bad_value = absl::InvalidArgumentError(
      is_margin ? R"(expected a fraction from 0 to 10, such as "0.15" or "0.15, CONTAINER=0.3")"
                : R"(expected a fraction from 0 to 1, such as "0.9" or "0.9, CONTAINER=0.99")");
  std::vector<ClassicOverride> entries;
  for (std::string_view item :
       absl::StrSplit(text, absl::ByAnyChar(",\n"), absl::SkipWhitespace())) {
    entry.container.clear();
    if (const size_t equals = item.find('='); equals != std::string_view::npos) {
      entry.container = absl::StripAsciiWhitespace(item.substr(0, equals));
      if (entry.container == "*") entry.container.clear();
      item.remove_prefix(equals + 1);
    }
    if (!absl::SimpleAtod(item, &entry.value) ||
        !(entry.value >= 0 && entry.value <= (is_margin ? kLargestMargin : 1))) {
      return bad_value;
    }
    // This also refuses a decimal comma, as in "0,2".
    if (std::ranges::count(entries, entry.container, &ClassicOverride::container) > 0) {
      return absl::InvalidArgumentError("it has two values for one container; keep one");
    }
    if (entries.size() == kMostEntries) {
      return absl::InvalidArgumentError(absl::StrCat("list at most ", kMostEntries, " containers"));
    }
    entries.push_back(entry);
  }
  if (entries.empty()) return bad_value;
  for (ClassicOverride& own : entries) {
    const auto place = own.container.empty() ? settings.classic.begin() : settings.classic.end();
    settings.classic.insert(place, std::move(own));
  }
  return absl::OkStatus();
}

absl::Status Read(std::string_view name, std::string_view value, Settings& settings) {
  if (name == "policy") {
    ASSIGN_OR_RETURN(settings.kind, ParsePolicy(value));
    return absl::OkStatus();
  }
  if (name == "risk") {
    ASSIGN_OR_RETURN(settings.risk, ParseRisk(value));
    return absl::OkStatus();
  }
  if (const std::optional<ClassicOverride> classic = FindClassic(name)) {
    return ReadClassic(*classic, value, settings);
  }
  return absl::InvalidArgumentError(
      "there is no such annotation; after snug/ comes policy, risk, or the name of a percentile "
      "or margin flag");
}

}  // namespace

absl::StatusOr<Kind> ParsePolicy(std::string_view text) {
  return ParseName<Kind>(text, kPolicyNames);
}

absl::StatusOr<Risk> ParseRisk(std::string_view text) { return ParseName<Risk>(text, kRiskNames); }

void ReadAnnotation(std::string_view key, std::string_view value, Settings& settings) {
  if (!key.starts_with(kPrefix)) return;
  const absl::Status status = Read(key.substr(kPrefix.size()), value, settings);
  if (status.ok()) return;
  std::string problem =
      absl::StrCat(key, ": \"", absl::CHexEscape(value.substr(0, kLongestQuote)),
                   value.size() > kLongestQuote ? "..." : "", "\" is ignored: ", status.message());
  std::vector<std::string>& problems = settings.problems;
  const auto place = std::ranges::upper_bound(problems, problem);
  problems.insert(place, std::move(problem));
  if (problems.size() > kMostProblems) problems.pop_back();
}

}  // namespace vpa::policy
