#include "usage/cell_values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/text.h"
#include "histogram/instant.h"
#include "kube/quantity.h"
#include "usage/trace.h"

namespace vpa::usage {
namespace {

constexpr size_t kMaxLength = 64;

absl::Status Bad(std::string_view text, std::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " ", why));
}

std::optional<double> ParsePlain(std::string_view text) {
  // Most cells are short whole numbers, which this reads several times faster than from_chars.
  const char* const end = text.data() + text.size();
  if (!text.empty() && text.size() < 16) {
    int64_t whole = 0;
    const char* next = text.data();
    for (; next != end && *next >= '0' && *next <= '9'; ++next) whole = whole * 10 + (*next - '0');
    if (next == end) return whole;
  }
  double number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), end, number);
  if (error != std::errc() || stop != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

// Whether `digits` is like 1,234,567, with `mark` for the commas.
bool IsGrouped(std::string_view digits, char mark) {
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits[0] == '0') return false;
  for (size_t i = 0; i < digits.size(); ++i) {
    const bool marked = (digits.size() - i) % 4 == 0;
    if (marked ? digits[i] != mark : !absl::ascii_isdigit(digits[i])) return false;
  }
  return true;
}

// `text` with a decimal point and no grouping; none if that is ambiguous. `large` says that 1,234
// with no unit is over a thousand.
std::optional<std::string> Respell(std::string_view text, bool large) {
  const std::string spaced = absl::StrReplaceAll(
      text, {{"\xC2\xA0", " "}, {"\xE2\x80\xAF", " "}, {"\xE2\x80\x99", " "}, {"'", " "}});
  const size_t unit_at = std::min(spaced.find_first_not_of("+0123456789., "), spaced.size());
  std::string_view unit = std::string_view(spaced).substr(unit_at);
  if (unit.size() > 1) absl::ConsumeSuffix(&unit, "B");
  std::string number(absl::StripAsciiWhitespace(std::string_view(spaced).substr(0, unit_at)));

  const size_t first = number.find_first_of("., ");
  if (first != number.npos) {
    const char mark = number[first];
    const size_t other = number.find_first_not_of(std::string("0123456789") + mark, first);
    const bool lone = number.find_first_of("., ", first + 1) == number.npos;
    if (IsGrouped(std::string_view(number).substr(0, other), mark)) {
      if (lone && mark == ',' && !unit.empty() && unit[0] != 'E' && unit[0] != 'e') {
        return std::nullopt;
      }
      if (!lone || mark == ' ' || (mark == ',' && large && unit.empty())) std::erase(number, mark);
    }
  }
  std::ranges::replace(number, ',', '.');
  return absl::StrCat(number, unit);
}

std::optional<absl::Time> ParseDate(std::string_view text) {
  for (const std::string_view zone : {" UTC", " GMT", " +0000"}) absl::ConsumeSuffix(&text, zone);
  // A year has four digits, or 01-02-03 would pass for one.
  const bool year_first =
      text.size() > 4 && std::all_of(text.begin(), text.begin() + 4, absl::ascii_isdigit);
  static constexpr std::string_view kYearFirst[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"};
  static constexpr std::string_view kYearLast[] = {"%d.%m.%E4Y", "%d %b %E4Y", "%b %d, %E4Y"};
  static constexpr std::string_view kClocks[] = {
      "%ET%H:%M:%E*S%Ez", " %H:%M:%E*S", "%ET%H:%M:%E*S", " %H:%M:%E*S %Ez", " %H:%M",
      "%ET%H:%M",         "%ET%H:%M%Ez", " %I:%M:%S %p",  " %I:%M %p",       ""};
  for (const std::string_view date : year_first ? kYearFirst : kYearLast) {
    for (const std::string_view clock : kClocks) {
      absl::Time time;
      if (absl::ParseTime(absl::StrCat(date, clock), text, &time, nullptr)) return time;
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<int64_t> ParseTimeMs(std::string_view text) {
  constexpr std::string_view kAdvice = "write Unix seconds, or a time like 2024-05-31T12:00:00Z";
  if (text.size() > kMaxLength) return Bad(text, absl::StrCat("is too long; ", kAdvice));
  std::optional<double> number = ParsePlain(text);
  double ms = 0;
  if (const std::optional<absl::Time> date = number ? std::nullopt : ParseDate(text)) {
    ms = static_cast<double>(absl::ToUnixMillis(*date));
  } else {
    if (!number) number = ParsePlain(Respell(text, /*large=*/true).value_or(""));
    if (!number) {
      return Bad(text, absl::StrCat(std::ranges::count(text, '/') == 2
                                        ? "may have the day or the month first; "
                                        : "is not a time; ",
                                    kAdvice));
    }
    if (text.substr(0, 8).find('E') != text.npos) {
      return Bad(text, "was rounded by a spreadsheet; format the column as a whole number");
    }
    ms = *number * 1000;
    for (int i = 0; i < 3 && ms >= 1e14; ++i) ms /= 1000;
  }
  static const auto kLatestMs = static_cast<double>(absl::ToUnixMillis(kLatestTime));
  if (ms < 0 || ms >= kLatestMs) {
    return Bad(text, absl::StrCat("is not between 1970 and 2150; ", kAdvice));
  }
  return std::llround(ms);
}

absl::StatusOr<int64_t> ParseReading(model::Resource resource, std::string_view text) {
  const bool cpu = resource == model::kCpu;
  std::optional<double> units = ParsePlain(text);
  if (!units) {
    absl::StatusOr<kube::Quantity> quantity = kube::Quantity::Parse(text);
    if (!quantity.ok() && text.size() <= kMaxLength) {
      const std::optional<std::string> plain = Respell(text, /*large=*/!cpu);
      if (!plain) return Bad(text, "has a comma that may be a decimal mark; use a point or none");
      quantity = kube::Quantity::Parse(*plain);
    }
    if (!quantity.ok()) {
      return Bad(text, cpu ? "is not an amount of CPU; write cores, like 0.25, or 250m"
                           : "is not an amount of memory; write bytes, like 1048576, or 512Mi");
    }
    units = quantity->ToDouble();
    if (!cpu && text.ends_with('m') && *units > 0 && *units < 1000) {
      return Bad(text, "is in thousandths of a byte; write Mi for mebibytes");
    }
  }
  if (*units < 0) return Bad(text, "is negative; leave the cell empty if the value is not known");
  const double reading = *units * static_cast<double>(kReadingPerUnit[resource]);
  if (reading > static_cast<double>(model::kMaxAmount)) {
    return Bad(text,
               cpu ? "is over 100,000 cores; check the unit" : "is over 100 TB; check the unit");
  }
  return cpu ? std::llround(reading) : static_cast<int64_t>(std::ceil(reading));
}

absl::StatusOr<double> ParseShare(std::string_view text) {
  std::string_view digits = text;
  const double whole = absl::ConsumeSuffix(&digits, "%") ? 100 : 1;
  const std::string plain = absl::StrReplaceAll(digits.substr(0, kMaxLength), {{",", "."}});
  double number = 0;
  if (absl::SimpleAtod(plain, &number) && number >= 0 && number <= whole) return number / whole;
  return Bad(text, "is not a share; write one from 0 to 1, like 0.25, or 25%");
}

absl::StatusOr<int64_t> ParseCount(std::string_view text) {
  // A spreadsheet may add decimals that are all zero.
  const size_t mark = std::min(text.find_first_of(".,"), text.size());
  const bool is_whole =
      text.find_first_not_of('0', mark + 1) == text.npos && text.size() != mark + 4;
  int64_t count = 0;
  if (is_whole && absl::SimpleAtoi(text.substr(0, mark), &count) && count >= 0) return count;
  return Bad(text, "is not a count; write a whole number, like 0 or 2");
}

}  // namespace vpa::usage
