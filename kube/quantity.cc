#include "kube/quantity.h"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace vpa::kube {
namespace {

using Format = Quantity::Format;

constexpr int64_t kMaxInt64 = std::numeric_limits<int64_t>::max();
constexpr int64_t kNanosPerUnit = 1'000'000'000;
constexpr size_t kMaxLength = 200;
constexpr int kMaxNanoDigits = 36;
// From 1e-9 up in steps of 1e3, and from 2^10 up in steps of 2^10.
constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                               "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 6> kBinarySuffixes = {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

struct Suffix {
  Format format;
  int64_t power_of_ten = 0;
  int power_of_two = 0;
};

std::optional<Suffix> ParseSuffix(std::string_view text) {
  if (text.empty()) return Suffix{Format::kDecimal};
  for (int i = 0; text.size() == 2 && text[1] == 'i' && i < std::ssize(kBinarySuffixes); ++i) {
    if (kBinarySuffixes[i].starts_with(text[0])) return Suffix{Format::kBinary, 0, 10 * (i + 1)};
  }
  for (int i = 0; text.size() == 1 && i < std::ssize(kDecimalSuffixes); ++i) {
    if (kDecimalSuffixes[i].starts_with(text[0])) return Suffix{Format::kDecimal, 3 * i - 9};
  }
  int32_t exponent = 0;
  if ((text[0] == 'e' || text[0] == 'E') && std::ranges::none_of(text, absl::ascii_isspace) &&
      absl::SimpleAtoi(text.substr(1), &exponent)) {
    return Suffix{Format::kExponent, exponent};
  }
  return std::nullopt;
}

std::string_view ConsumeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

constexpr absl::int128 PowerOfTen(int64_t exponent) {
  __int128 result = 1;
  for (; exponent > 0; --exponent) result *= 10;
  return result;
}

// digits * 10^power_of_ten * 2^power_of_two, rounded up and saturated. Long multiplication keeps
// this exact however many digits there are.
absl::int128 ScaleExactly(std::string digits, int64_t power_of_ten, int power_of_two) {
  for (int i = 0; i < power_of_two; i += 10) {
    int carry = 0;
    for (size_t j = digits.size(); j-- > 0; carry /= 10) {
      carry += (digits[j] - '0') * 1024;
      digits[j] = static_cast<char>('0' + carry % 10);
    }
    digits.insert(0, absl::StrCat(carry));
  }
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return 0;
  const int64_t whole_digits = std::ssize(digits) + power_of_ten;
  if (whole_digits > kMaxNanoDigits) return PowerOfTen(kMaxNanoDigits);
  absl::int128 result = 0;
  for (int64_t i = 0; i < whole_digits; ++i) {
    result = result * 10 + (i < std::ssize(digits) ? digits[i] - '0' : 0);
  }
  const bool inexact =
      digits.find_first_not_of('0', std::max<int64_t>(whole_digits, 0)) != digits.npos;
  return result + (inexact ? 1 : 0);
}

template <int64_t kDivisor>
int64_t DivideAwayFromZero(absl::int128 nanos) {
  if (nanos >= 0 && nanos < kMaxInt64 - kDivisor) {  // spares the slow 128-bit division
    return (static_cast<int64_t>(nanos) + kDivisor - 1) / kDivisor;
  }
  const absl::int128 quotient = (nanos + (nanos < 0 ? 1 - kDivisor : kDivisor - 1)) / kDivisor;
  return static_cast<int64_t>(std::clamp<absl::int128>(quotient, -kMaxInt64, kMaxInt64));
}

}  // namespace

absl::StatusOr<Quantity> Quantity::Parse(std::string_view text) {
  std::string_view rest = text;
  const bool negative = absl::ConsumePrefix(&rest, "-");
  if (!negative) absl::ConsumePrefix(&rest, "+");
  const std::string_view whole = ConsumeDigits(rest);
  const std::string_view fraction = absl::ConsumePrefix(&rest, ".") ? ConsumeDigits(rest) : "";
  const std::optional<Suffix> suffix = ParseSuffix(rest);
  if ((whole.empty() && fraction.empty()) || !suffix || text.size() > kMaxLength) {
    return absl::InvalidArgumentError(
        absl::StrFormat("\"%s\" is not a quantity; write it like 250m, 1.5, 512Mi or 2G",
                        absl::CHexEscape(text.substr(0, 40))));
  }

  const int64_t power_of_ten = suffix->power_of_ten + 9 - std::ssize(fraction);
  absl::int128 nanos = 0;
  // The metrics API's values all come this way: at most 1e17 * 1e9 * 2^30, which fits.
  if (fraction.empty() && whole.size() <= 17 && power_of_ten >= 0 && power_of_ten <= 9 &&
      suffix->power_of_two <= 30) {
    int64_t number = 0;
    for (const char digit : whole) number = number * 10 + (digit - '0');
    constexpr std::array<int64_t, 10> kPowersOfTen = {
        1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};
    nanos = (absl::int128(number) * kPowersOfTen[power_of_ten]) << suffix->power_of_two;
  } else {
    nanos = ScaleExactly(absl::StrCat(whole, fraction), power_of_ten, suffix->power_of_two);
  }
  if (suffix->format == Format::kBinary) {
    nanos = std::min(nanos, absl::int128(kMaxInt64) * kNanosPerUnit);
  }
  return Quantity(negative ? -nanos : nanos, suffix->format);
}

Quantity Quantity::FromMilli(int64_t milli, Format format) {
  return {absl::int128(milli) * (kNanosPerUnit / 1000), format};
}

Quantity Quantity::FromUnits(int64_t units, Format format) {
  return {absl::int128(units) * kNanosPerUnit, format};
}

int64_t Quantity::Nanos() const { return DivideAwayFromZero<1>(nanos_); }

int64_t Quantity::Milli() const { return DivideAwayFromZero<kNanosPerUnit / 1000>(nanos_); }

int64_t Quantity::Units() const { return DivideAwayFromZero<kNanosPerUnit>(nanos_); }

std::string Quantity::ToString() const {
  if (nanos_ == 0) return "0";
  const absl::int128 magnitude = nanos_ < 0 ? -nanos_ : nanos_;
  if (format_ == Format::kBinary && magnitude >= 1024 * kNanosPerUnit &&
      magnitude % kNanosPerUnit == 0) {
    int64_t number = Units();
    size_t steps = 0;
    for (; number % 1024 == 0 && steps < kBinarySuffixes.size(); ++steps) number /= 1024;
    return absl::StrCat(number, steps == 0 ? "" : kBinarySuffixes[steps - 1]);
  }
  const bool exponent = format_ == Format::kExponent;
  absl::int128 number = nanos_;
  int steps = 0;
  for (; number % 1000 == 0 && (exponent || steps + 1 < std::ssize(kDecimalSuffixes)); ++steps) {
    number /= 1000;
  }
  if (exponent && steps != 3) return absl::StrFormat("%de%d", number, 3 * steps - 9);
  return absl::StrFormat("%d%s", number, kDecimalSuffixes[steps]);
}

}  // namespace vpa::kube
