#include "usage/promql.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace vpa::usage::promql {
namespace {

// Octal escapes mean the same in PromQL as in C, but it has no \' within double quotes.
std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted += c == '\'' ? "'" : absl::Utf8SafeCEscape({&c, 1});
  return quoted + '"';
}

// The length of the "{...}" that starts `text`; 0 if it does not end.
size_t BracesLength(std::string_view text) {
  char quote = 0;
  for (size_t i = 1; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0) {
      if (c == '}') return i + 1;
      if (c == '"' || c == '\'' || c == '`') quote = c;
    } else if (c == quote) {
      quote = 0;
    } else if (c == '\\' && quote != '`') {
      ++i;
    }
  }
  return 0;
}

}  // namespace

bool IsMetricName(std::string_view text) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == ':'; };
  return !text.empty() && !absl::ascii_isdigit(text[0]) && std::ranges::all_of(text, allowed);
}

bool IsLabelName(std::string_view text) {
  return IsMetricName(text) && text.find(':') == text.npos;
}

std::string Is(std::string_view label, std::string_view value) {
  return absl::StrCat(label, "=", Quote(value));
}

std::string IsAnyOf(std::string_view label, std::span<const std::string_view> values) {
  std::string pattern;
  for (const std::string_view value : values) {
    if (!pattern.empty()) pattern += '|';
    for (const char c : value) {
      if (std::string_view(R"(\.+*?()|[]{}^$)").find(c) != value.npos) pattern += '\\';
      pattern += c;
    }
  }
  return absl::StrCat(label, "=~", Quote(pattern));
}

std::string And(std::string matchers, std::span<const std::pair<std::string, std::string>> pairs) {
  for (const auto& [label, value] : pairs) absl::StrAppend(&matchers, ",", Is(label, value));
  return matchers;
}

std::optional<std::string> Narrow(std::string_view query, std::string_view matchers) {
  query = absl::StripAsciiWhitespace(query);
  const size_t name_end = std::min(query.find_first_of("{["), query.size());
  const std::string_view name = absl::StripTrailingAsciiWhitespace(query.substr(0, name_end));
  std::string_view rest = query.substr(name_end);
  std::string_view own;
  if (rest.starts_with('{')) {
    const size_t length = BracesLength(rest);
    if (length == 0) return std::nullopt;
    own = absl::StripAsciiWhitespace(rest.substr(1, length - 2));
    rest = absl::StripLeadingAsciiWhitespace(rest.substr(length));
  }
  const bool plain_range = absl::ConsumePrefix(&rest, "[") && absl::ConsumeSuffix(&rest, "]") &&
                           std::ranges::all_of(rest, absl::ascii_isalnum);
  if ((!rest.empty() && !plain_range) || (name.empty() ? own.empty() : !IsMetricName(name))) {
    return std::nullopt;
  }
  return absl::StrCat(name, "{", matchers, own.empty() ? "" : ",", own, "}");
}

}  // namespace vpa::usage::promql
