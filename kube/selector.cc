#include "kube/selector.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace vpa::kube {
namespace {

constexpr size_t kMaxSelectorBytes = size_t{64} << 10;

absl::Status Invalid(std::string_view what, std::string_view text) {
  return absl::InvalidArgumentError(
      absl::StrFormat("%s \"%s\"", what, absl::CHexEscape(text.substr(0, 80))));
}

bool ConsumeSymbol(std::string_view& text, std::string_view symbol) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::ConsumePrefix(&text, symbol);
}

// A key, a value or a keyword; may be empty.
std::string_view ConsumeWord(std::string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const std::string_view word = text.substr(0, text.find_first_of("=!(),<> \t\r\n"));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

bool Selector::Requirement::Matches(std::optional<std::string_view> value) const {
  const auto listed = [&] { return value && std::ranges::find(values, *value) != values.end(); };
  int64_t actual = 0;
  int64_t limit = 0;
  switch (op) {
    case Operator::kIn:
      return listed();
    case Operator::kNotIn:
      return !listed();
    case Operator::kExists:
      return value.has_value();
    case Operator::kAbsent:
      return !value.has_value();
    case Operator::kGreater:
    case Operator::kLess:
      return value && absl::SimpleAtoi(*value, &actual) && absl::SimpleAtoi(values[0], &limit) &&
             (op == Operator::kGreater ? actual > limit : actual < limit);
  }
  return false;
}

std::string Selector::Requirement::ToString() const {
  switch (op) {
    case Operator::kIn:
    case Operator::kNotIn:
      if (values.size() == 1) return absl::StrCat(key, op == Operator::kIn ? "=" : "!=", values[0]);
      return absl::StrCat(key, op == Operator::kIn ? " in (" : " notin (",
                          absl::StrJoin(values, ","), ")");
    case Operator::kExists:
      return key;
    case Operator::kAbsent:
      return absl::StrCat("!", key);
    case Operator::kGreater:
    case Operator::kLess:
      return absl::StrCat(key, op == Operator::kGreater ? ">" : "<", values[0]);
  }
  return "";
}

absl::Status Selector::Add(Requirement requirement) {
  auto& [key, op, values] = requirement;
  if (!IsLabelKey(key)) return Invalid("invalid label key", key);
  if (values.empty() != (op == Operator::kExists || op == Operator::kAbsent)) {
    return Invalid(values.empty() ? "values are needed for key" : "no values are allowed for key",
                   key);
  }
  for (const std::string& value : values) {
    if (!IsLabelValue(value)) return Invalid("invalid label value", value);
    if (int64_t number = 0;
        (op == Operator::kGreater || op == Operator::kLess) && !absl::SimpleAtoi(value, &number)) {
      return Invalid("< and > need an integer, not", value);
    }
  }
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  requirements_.push_back(std::move(requirement));
  return absl::OkStatus();
}

absl::Status Selector::ParseRequirement(std::string_view& text) {
  if (ConsumeSymbol(text, "!")) return Add({std::string(ConsumeWord(text)), Operator::kAbsent});
  const std::string key(ConsumeWord(text));
  constexpr std::pair<std::string_view, Operator> kSymbols[] = {{"==", Operator::kIn},
                                                                {"=", Operator::kIn},
                                                                {"!=", Operator::kNotIn},
                                                                {">", Operator::kGreater},
                                                                {"<", Operator::kLess}};
  for (const auto& [symbol, op] : kSymbols) {
    if (ConsumeSymbol(text, symbol)) return Add({key, op, {std::string(ConsumeWord(text))}});
  }
  const std::string_view word = ConsumeWord(text);
  if (word.empty()) return Add({key, Operator::kExists});
  if (word != "in" && word != "notin") return Invalid("expected an operator, found", word);
  if (!ConsumeSymbol(text, "(")) return Invalid("expected ( before", text);
  std::vector<std::string> values;
  do {
    values.emplace_back(ConsumeWord(text));
  } while (ConsumeSymbol(text, ","));
  if (!ConsumeSymbol(text, ")")) return Invalid("expected a comma or ) before", text);
  return Add({key, word == "in" ? Operator::kIn : Operator::kNotIn, std::move(values)});
}

absl::StatusOr<Selector> Selector::Parse(std::string_view text) {
  if (text.size() > kMaxSelectorBytes) return Invalid("a selector is over 64 KiB:", text);
  Selector selector;
  if (absl::StripAsciiWhitespace(text).empty()) return selector;
  do {
    RETURN_IF_ERROR(selector.ParseRequirement(text));
  } while (ConsumeSymbol(text, ","));
  if (!text.empty()) return Invalid("expected a comma before", text);
  return selector;
}

absl::StatusOr<Selector> Selector::Read(Value selector) {
  ASSIGN_OR_RETURN(Selector result, Containing(Labels::Read(selector, 1, "matchLabels")));
  absl::Status status;
  selector.ForEachField([&](const Field& expression) {
    if (!expression.Is(2, "matchExpressions")) return;
    constexpr std::string_view kNames[] = {"In", "NotIn", "Exists", "DoesNotExist"};
    const std::string_view name = expression.Get(2, "operator").String();
    const auto* const found = std::ranges::find(kNames, name);
    if (found == std::end(kNames)) return status.Update(Invalid("unknown operator", name));
    Requirement requirement = {std::string(expression.Get(1, "key").String()),
                               static_cast<Operator>(found - kNames)};
    expression.ForEachField([&](const Field& field) {
      if (field.Is(3, "values")) requirement.values.emplace_back(field.String());
    });
    status.Update(result.Add(std::move(requirement)));
  });
  RETURN_IF_ERROR(status);
  return result;
}

absl::StatusOr<Selector> Selector::Containing(const Labels& labels) {
  Selector selector;
  absl::Status status;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    status.Update(selector.Add({std::string(key), Operator::kIn, {std::string(value)}}));
  });
  RETURN_IF_ERROR(status);
  return selector;
}

bool Selector::Matches(const Labels& labels) const {
  return std::ranges::all_of(requirements_, [&](const Requirement& requirement) {
    return requirement.Matches(labels.Find(requirement.key));
  });
}

void Selector::ForEachRequiredLabel(
    absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  for (const auto& [key, op, values] : requirements_) {
    if (op == Operator::kIn && values.size() == 1) visit(key, values[0]);
  }
}

void Selector::ForEachNeededKey(
    absl::FunctionRef<void(std::string_view, std::span<const std::string>)> visit) const {
  for (const auto& [key, op, values] : requirements_) {
    if (op == Operator::kIn) {
      visit(key, values);
    } else if (op != Operator::kNotIn && op != Operator::kAbsent) {
      visit(key, {});
    }
  }
}

void Selector::ForEachKey(absl::FunctionRef<void(std::string_view)> visit) const {
  for (const Requirement& requirement : requirements_) visit(requirement.key);
}

std::string Selector::ToString() const {
  std::vector<std::string> terms;
  terms.reserve(requirements_.size());
  for (const Requirement& requirement : requirements_) terms.push_back(requirement.ToString());
  std::ranges::sort(terms);
  return absl::StrJoin(terms, ",");
}

}  // namespace vpa::kube
