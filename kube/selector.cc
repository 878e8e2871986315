#include "kube/selector.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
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

enum class Operator : char { kIn = 1, kNotIn, kExists, kAbsent, kGreater, kLess };
using Values = absl::InlinedVector<std::string_view, 4>;

// Takes the text up to the next `end`, and that too.
std::string_view ConsumeUntil(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(part.size() + 1);
  return part;
}

// A view of one in Selector::packed_.
struct Requirement {
  static Requirement Consume(std::string_view& packed) {
    const std::string_view head = ConsumeUntil(packed, '\0');
    return {static_cast<Operator>(head[0]), head.substr(1), ConsumeUntil(packed, '\0')};
  }

  Values values() const {
    Values all;
    for (std::string_view rest = list; !rest.empty();) all.push_back(ConsumeUntil(rest, ','));
    return all;
  }
  bool Lists(std::string_view value) const {
    for (std::string_view rest = list; !rest.empty();) {
      if (ConsumeUntil(rest, ',') == value) return true;
    }
    return false;
  }

  bool Matches(std::optional<std::string_view> value) const {
    int64_t actual = 0;
    int64_t limit = 0;
    switch (op) {
      case Operator::kIn:
        return value && Lists(*value);
      case Operator::kNotIn:
        return !value || !Lists(*value);
      case Operator::kExists:
        return value.has_value();
      case Operator::kAbsent:
        return !value.has_value();
      case Operator::kGreater:
      case Operator::kLess:
        return value && absl::SimpleAtoi(*value, &actual) &&
               absl::SimpleAtoi(values()[0], &limit) &&
               (op == Operator::kGreater ? actual > limit : actual < limit);
    }
    return false;
  }

  std::string ToString() const {
    const Values all = values();
    switch (op) {
      case Operator::kIn:
      case Operator::kNotIn:
        if (all.size() == 1) return absl::StrCat(key, op == Operator::kIn ? "=" : "!=", all[0]);
        return absl::StrCat(key, op == Operator::kIn ? " in (" : " notin (",
                            absl::StrJoin(all, ","), ")");
      case Operator::kExists:
        return std::string(key);
      case Operator::kAbsent:
        return absl::StrCat("!", key);
      case Operator::kGreater:
      case Operator::kLess:
        return absl::StrCat(key, op == Operator::kGreater ? ">" : "<", all[0]);
    }
    return "";
  }

  Operator op;
  std::string_view key;
  std::string_view list;
};

void ForEachRequirement(std::string_view packed,
                        absl::FunctionRef<void(const Requirement&)> visit) {
  while (!packed.empty()) visit(Requirement::Consume(packed));
}

absl::Status Pack(std::string_view key, Operator op, Values values, std::string& packed) {
  if (!IsLabelKey(key)) return Invalid("invalid label key", key);
  if (values.empty() != (op == Operator::kExists || op == Operator::kAbsent)) {
    return Invalid(values.empty() ? "values are needed for key" : "no values are allowed for key",
                   key);
  }
  for (const std::string_view value : values) {
    if (!IsLabelValue(value)) return Invalid("invalid label value", value);
    if (int64_t number = 0;
        (op == Operator::kGreater || op == Operator::kLess) && !absl::SimpleAtoi(value, &number)) {
      return Invalid("< and > need an integer, not", value);
    }
  }
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  packed.append(1, static_cast<char>(op)).append(key).push_back('\0');
  for (const std::string_view value : values) packed.append(value).push_back(',');
  packed.push_back('\0');
  return absl::OkStatus();
}

absl::Status PackLabels(const Labels& labels, std::string& packed) {
  absl::Status status;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    status.Update(Pack(key, Operator::kIn, {value}, packed));
  });
  return status;
}

absl::Status ParseRequirement(std::string_view& text, std::string& packed) {
  if (ConsumeSymbol(text, "!")) return Pack(ConsumeWord(text), Operator::kAbsent, {}, packed);
  const std::string_view key = ConsumeWord(text);
  constexpr std::pair<std::string_view, Operator> kSymbols[] = {{"==", Operator::kIn},
                                                                {"=", Operator::kIn},
                                                                {"!=", Operator::kNotIn},
                                                                {">", Operator::kGreater},
                                                                {"<", Operator::kLess}};
  for (const auto& [symbol, op] : kSymbols) {
    if (ConsumeSymbol(text, symbol)) return Pack(key, op, {ConsumeWord(text)}, packed);
  }
  const std::string_view word = ConsumeWord(text);
  if (word.empty()) return Pack(key, Operator::kExists, {}, packed);
  if (word != "in" && word != "notin") return Invalid("expected an operator, found", word);
  if (!ConsumeSymbol(text, "(")) return Invalid("expected ( before", text);
  Values values;
  do {
    values.push_back(ConsumeWord(text));
  } while (ConsumeSymbol(text, ","));
  if (!ConsumeSymbol(text, ")")) return Invalid("expected a comma or ) before", text);
  return Pack(key, word == "in" ? Operator::kIn : Operator::kNotIn, std::move(values), packed);
}

}  // namespace

absl::StatusOr<Selector> Selector::Parse(std::string_view text) {
  if (text.size() > kMaxSelectorBytes) return Invalid("a selector is over 64 KiB:", text);
  if (absl::StripAsciiWhitespace(text).empty()) return Selector();
  std::string packed;
  do {
    RETURN_IF_ERROR(ParseRequirement(text, packed));
  } while (ConsumeSymbol(text, ","));
  if (!text.empty()) return Invalid("expected a comma before", text);
  return Selector(packed);
}

absl::StatusOr<Selector> Selector::Read(Value selector) {
  std::string packed;
  absl::Status status = PackLabels(Labels::Read(selector, 1, "matchLabels"), packed);
  selector.ForEachField([&](const Field& expression) {
    if (!expression.Is(2, "matchExpressions")) return;
    constexpr std::pair<std::string_view, Operator> kNames[] = {
        {"In", Operator::kIn},
        {"NotIn", Operator::kNotIn},
        {"Exists", Operator::kExists},
        {"DoesNotExist", Operator::kAbsent}};
    const std::string_view name = expression.Get(2, "operator").String();
    const auto* const found =
        std::ranges::find(kNames, name, &std::pair<std::string_view, Operator>::first);
    if (found == std::end(kNames)) return status.Update(Invalid("unknown operator", name));
    Values values;
    expression.ForEachField([&](const Field& field) {
      if (field.Is(3, "values")) values.push_back(field.String());
    });
    status.Update(
        Pack(expression.Get(1, "key").String(), found->second, std::move(values), packed));
  });
  RETURN_IF_ERROR(status);
  return Selector(packed);
}

absl::StatusOr<Selector> Selector::Containing(const Labels& labels) {
  std::string packed;
  RETURN_IF_ERROR(PackLabels(labels, packed));
  return Selector(packed);
}

bool Selector::Matches(const Labels& labels) const {
  for (std::string_view rest = packed_; !rest.empty();) {
    const Requirement requirement = Requirement::Consume(rest);
    if (!requirement.Matches(labels.Find(requirement.key))) return false;
  }
  return true;
}

void Selector::ForEachRequiredLabel(
    absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  ForEachNeededKey([&](std::string_view key, std::span<const std::string_view> values) {
    if (values.size() == 1) visit(key, values[0]);
  });
}

void Selector::ForEachNeededKey(
    absl::FunctionRef<void(std::string_view, std::span<const std::string_view>)> visit) const {
  ForEachRequirement(packed_, [&](const Requirement& requirement) {
    if (requirement.op == Operator::kIn) {
      visit(requirement.key, requirement.values());
    } else if (requirement.op != Operator::kNotIn && requirement.op != Operator::kAbsent) {
      visit(requirement.key, {});
    }
  });
}

void Selector::ForEachKey(absl::FunctionRef<void(std::string_view)> visit) const {
  ForEachRequirement(packed_, [&](const Requirement& requirement) { visit(requirement.key); });
}

std::string Selector::ToString() const {
  std::vector<std::string> terms;
  ForEachRequirement(packed_, [&](const Requirement& one) { terms.push_back(one.ToString()); });
  std::ranges::sort(terms);
  return absl::StrJoin(terms, ",");
}

}  // namespace vpa::kube
