#include "base/flags.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/duration.h"
#include "base/edit_distance.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa {
namespace {

constexpr std::string_view kHelpIndent = "        ";

// A setter that stores what `parse` returns.
template <typename T, typename Parse>
std::function<absl::Status(std::string_view)> Store(T* value, Parse parse) {
  return [=](std::string_view text) -> absl::Status {
    ASSIGN_OR_RETURN(*value, parse(text));
    return absl::OkStatus();
  };
}

absl::StatusOr<std::string> ParseText(std::string_view text) { return std::string(text); }

absl::StatusOr<double> ParseNumber(std::string_view text) {
  double number = 0;
  if (absl::StripAsciiWhitespace(text) == text && absl::SimpleAtod(text, &number)) return number;
  return absl::InvalidArgumentError("expected a number like 0.9 or 3e8");
}

}  // namespace

absl::StatusOr<bool> ParseBool(std::string_view text) {
  for (const std::string_view yes : {"1", "t", "T", "true", "TRUE", "True"}) {
    if (text == yes) return true;
  }
  for (const std::string_view no : {"0", "f", "F", "false", "FALSE", "False"}) {
    if (text == no) return false;
  }
  return absl::InvalidArgumentError("expected true or false");
}

absl::StatusOr<int64_t> ParseInteger(std::string_view text) {
  const std::string plain = absl::AsciiStrToLower(absl::StrReplaceAll(text, {{"_", ""}}));
  std::string_view digits = plain;
  const bool negative = absl::ConsumePrefix(&digits, "-");
  if (!negative) absl::ConsumePrefix(&digits, "+");
  int base = 10;
  if (absl::ConsumePrefix(&digits, "0x")) {
    base = 16;
  } else if (absl::ConsumePrefix(&digits, "0b")) {
    base = 2;
  } else if (absl::ConsumePrefix(&digits, "0o") || digits.starts_with('0')) {
    base = 8;
  }
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (error != std::errc() || stop != digits.end() || digits.starts_with('-')) {
    return absl::InvalidArgumentError("expected a whole number");
  }
  return negative ? -number : number;
}

FlagSet::Flag& FlagSet::Add(std::string name, bool* value, std::string help) {
  return Add({std::move(name), "", std::move(help), *value ? "true" : "", Store(value, ParseBool)});
}

FlagSet::Flag& FlagSet::Add(std::string name, std::string* value, std::string help) {
  return Add({std::move(name), "STRING", std::move(help), *value, Store(value, ParseText)});
}

FlagSet::Flag& FlagSet::Add(std::string name, int* value, std::string help) {
  const auto parse = [](std::string_view text) -> absl::StatusOr<int> {
    ASSIGN_OR_RETURN(const int64_t number, ParseInteger(text));
    if (std::abs(number) <= std::numeric_limits<int>::max()) return static_cast<int>(number);
    return absl::InvalidArgumentError("expected a number under two billion");
  };
  return Add({std::move(name), "INT", std::move(help), absl::StrCat(*value), Store(value, parse)});
}

FlagSet::Flag& FlagSet::Add(std::string name, int64_t* value, std::string help) {
  return Add(
      {std::move(name), "INT", std::move(help), absl::StrCat(*value), Store(value, ParseInteger)});
}

FlagSet::Flag& FlagSet::Add(std::string name, double* value, std::string help) {
  return Add({std::move(name), "NUMBER", std::move(help), absl::StrFormat("%.12g", *value),
              Store(value, ParseNumber)});
}

FlagSet::Flag& FlagSet::Add(std::string name, absl::Duration* value, std::string help) {
  return Add({std::move(name), "DURATION", std::move(help),
              *value == absl::ZeroDuration() ? "" : absl::FormatDuration(*value),
              Store(value, ParseGoDuration)});
}

FlagSet::Flag& FlagSet::Add(std::string name, std::chrono::nanoseconds* value, std::string help) {
  const auto parse = [](std::string_view text) -> absl::StatusOr<std::chrono::nanoseconds> {
    ASSIGN_OR_RETURN(const absl::Duration duration, ParseGoDuration(text));
    return absl::ToChronoNanoseconds(duration);
  };
  return Add({std::move(name), "DURATION", std::move(help),
              absl::FormatDuration(absl::FromChrono(*value)), Store(value, parse)});
}

FlagSet::Flag& FlagSet::Add(std::string name, std::optional<std::string>* value, std::string help) {
  return Add({std::move(name), "STRING", std::move(help), "", Store(value, ParseText)});
}

FlagSet::Flag& FlagSet::Add(std::string name, std::vector<std::string>* values, std::string help) {
  const auto append = [values](std::string_view text) {
    values->emplace_back(text);
    return absl::OkStatus();
  };
  return Add({std::move(name), "STRING", std::move(help), "", append});
}

FlagSet::Flag& FlagSet::Add(Flag flag) {
  flag.group = group_;
  return flags_.emplace_back(std::move(flag));
}

absl::StatusOr<FlagSet::Flag*> FlagSet::FindLong(std::string_view name) {
  const std::string wanted = absl::StrReplaceAll(name.substr(0, 100), {{"_", "-"}});
  const auto found = std::ranges::find(flags_, wanted, &Flag::name);
  if (found != flags_.end()) return &*found;
  std::string fix = "see --help";
  size_t nearest = std::min<size_t>(4, wanted.size() / 2 + 1);
  for (const Flag& flag : flags_) {
    if (const size_t distance = EditDistance(wanted, flag.name); distance < nearest) {
      nearest = distance;
      fix = absl::StrCat("did you mean --", flag.name, "?");
    }
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("unknown flag --%s; %s", absl::CHexEscape(wanted), fix));
}

absl::StatusOr<std::vector<std::string>> FlagSet::Parse(std::span<const std::string> args) {
  std::vector<std::string> positional;
  for (size_t i = 0; i < args.size() && !help_requested_; ++i) {
    const std::string_view arg = args[i];
    if (arg == "--") {
      positional.insert(positional.end(), args.begin() + static_cast<int>(i) + 1, args.end());
      break;
    }
    if (arg.size() < 2 || arg[0] != '-') {
      positional.emplace_back(arg);
      continue;
    }
    help_requested_ = arg == "--help" || arg == "-h";
    if (help_requested_) continue;

    const std::string_view spelled = arg.substr(0, arg.find('='));
    std::optional<std::string_view> value;
    if (spelled.size() < arg.size()) value = arg.substr(spelled.size() + 1);
    Flag* flag = nullptr;
    if (arg[1] == '-') {
      ASSIGN_OR_RETURN(flag, FindLong(spelled.substr(2)));
    } else if (spelled.size() > 2 && FindLong(spelled.substr(1)).ok()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%s needs two dashes: -%s", spelled, spelled));
    } else {
      const auto found = std::ranges::find(flags_, arg[1], &Flag::letter);
      if (found == flags_.end() || (spelled.size() > 2 && found->type.empty())) {
        return absl::InvalidArgumentError(
            absl::StrFormat("unknown flag %s; see --help", absl::CHexEscape(spelled)));
      }
      flag = &*found;
      if (spelled.size() > 2) value = arg.substr(2);
    }

    if (!value && flag->type.empty()) value = "true";
    if (!value && i + 1 == args.size()) {
      return absl::InvalidArgumentError(absl::StrFormat("--%s needs a value", flag->name));
    }
    if (!value) value = args[++i];
    const std::string shown = flag->secret ? "..." : absl::CHexEscape(value->substr(0, 200));
    RETURN_IF_ERROR(WithContext(absl::StrCat("--", flag->name, "=", shown), flag->set(*value)));
    flag->given = true;
  }
  return positional;
}

bool FlagSet::Given(std::string_view name) const {
  return std::ranges::any_of(flags_,
                             [&](const Flag& flag) { return flag.given && flag.name == name; });
}

std::string FlagSet::Help() const {
  std::vector<std::string_view> groups;
  for (const Flag& flag : flags_) {
    if (std::ranges::count(groups, flag.group) == 0) groups.emplace_back(flag.group);
  }
  std::string out;
  for (const std::string_view group : groups) {
    absl::StrAppend(&out, "\n", group, ":\n");
    for (const Flag& flag : flags_) {
      if (flag.group != group) continue;
      absl::StrAppend(&out, "  ", flag.letter != 0 ? absl::StrFormat("-%c, ", flag.letter) : "",
                      "--", flag.name, flag.type.empty() ? "" : "=", flag.type);
      if (!flag.default_text.empty()) absl::StrAppend(&out, "  (default ", flag.default_text, ")");
      out += '\n';
      out += Wrap(flag.help, kHelpIndent);
    }
  }
  return out;
}

}  // namespace vpa
