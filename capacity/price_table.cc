#include "capacity/price_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/labels.h"
#include "usage/csv.h"

namespace vpa::capacity {
namespace {

enum Column { kType, kHourly, kMonthly, kCapacityType, kCpu, kMemory, kPods, kArch, kColumns };
// Each one's names, without case and punctuation.
constexpr std::array<std::string_view, kColumns> kNames = {
    "instancetype type machinetype",
    "hourlyprice priceperhour hourlycost hourly",
    "monthlyprice pricepermonth monthlycost monthly",
    "capacitytype",
    "cpu cpus vcpu vcpus cores",
    "memorygib memorygb memory",
    "pods maxpods",
    "arch architecture"};
constexpr std::string_view kSigns[] = {"$", "€", "£", "¥", "USD", "EUR", "GBP", " ", "\xC2\xA0"};
constexpr double kLargestNumber = 1e9;

std::string Letters(std::string_view text) {
  std::string letters = absl::AsciiStrToLower(text);
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  return letters;
}

// "0.096", "$0.096", "0,096 €" or "1,250.50". "1,250" may be either, unless `decimal_comma`.
absl::StatusOr<double> ParseNumber(std::string_view cell, bool decimal_comma) {
  std::string_view bare = cell;
  while (std::ranges::any_of(kSigns, [&](std::string_view sign) {
    return absl::ConsumePrefix(&bare, sign) || absl::ConsumeSuffix(&bare, sign);
  })) {
  }
  std::string digits(bare);
  const size_t comma = digits.rfind(',');
  const size_t point = digits.rfind('.');
  if (comma != std::string::npos && point != std::string::npos) {
    std::erase(digits, comma < point ? ',' : '.');
  } else if (comma != std::string::npos && digits.size() - comma == 4 && digits[0] != '0' &&
             !decimal_comma) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(cell), " has a comma that may be a decimal mark; use a point or none"));
  }
  std::ranges::replace(digits, ',', '.');
  double number = 0;
  if (absl::SimpleAtod(digits, &number) && number >= 0 && number <= kLargestNumber) return number;
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(cell), " is not an amount; write a number such as 0.096"));
}

class Reader {
 public:
  absl::Status ReadLine(std::string_view line) {
    absl::ConsumePrefix(&line, "\xEF\xBB\xBF");
    if (line.find_first_not_of(" \t\",;|\x1A") == std::string_view::npos || line.starts_with('#'))
      return absl::OkStatus();
    // Files that were joined repeat their headers.
    ASSIGN_OR_RETURN(const bool is_header, TryHeader(line));
    if (is_header || separator_ == 0) return absl::OkStatus();
    if (!splitter_.Split(line, separator_))
      return absl::InvalidArgumentError("a quote is not closed");
    const std::span<const std::string_view> cells = splitter_.cells();
    if (!std::ranges::all_of(cells.subspan(std::min(width_, cells.size())),
                             &std::string_view::empty)) {
      return absl::InvalidArgumentError(
          "it has more cells than the header; quote a number that has a comma");
    }
    return ReadRow();
  }

  absl::StatusOr<PriceTable> Finish() && {
    if (!table_.empty()) return std::move(table_);
    return absl::InvalidArgumentError(
        separator_ != 0 ? "it has no prices; add a row such as m5.large,0.096"
                        : "it has no header; start it with the line instance_type,hourly_price");
  }

 private:
  absl::StatusOr<bool> TryHeader(std::string_view line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      if (!splitter_.Split(line, separator)) continue;
      std::array<std::optional<size_t>, kColumns> places;
      std::string_view repeated;
      for (size_t place = 0; place < splitter_.cells().size(); ++place) {
        const std::string letters = Letters(splitter_.cells()[place]);
        for (size_t column = 0; column < kColumns; ++column) {
          const auto names = absl::StrSplit(kNames[column], ' ');
          if (std::find(names.begin(), names.end(), letters) == names.end()) continue;
          if (std::exchange(places[column], place)) repeated = splitter_.cells()[place];
        }
      }
      if (!places[kType] || (!places[kHourly] && !places[kMonthly])) continue;
      if (!repeated.empty()) {
        return absl::InvalidArgumentError(
            absl::StrCat("the column ", Quoted(repeated), " repeats another; remove one"));
      }
      places_ = places;
      separator_ = separator;
      width_ = splitter_.cells().size();
      return true;
    }
    return false;
  }

  std::string_view Cell(Column column) const {
    const size_t place = places_[column].value_or(SIZE_MAX);
    return place < splitter_.cells().size() ? splitter_.cells()[place] : "";
  }

  absl::StatusOr<double> Number(std::string_view cell) const {
    return cell.empty() ? 0.0 : ParseNumber(cell, /*decimal_comma=*/separator_ == ';');
  }

  absl::StatusOr<Resources> ReadCapacity() const {
    std::string_view memory_cell = Cell(kMemory);
    for (const std::string_view unit : {"GiB", "Gi", "GB"}) absl::ConsumeSuffix(&memory_cell, unit);
    ASSIGN_OR_RETURN(const double cores, Number(Cell(kCpu)));
    ASSIGN_OR_RETURN(const double gibibytes, Number(memory_cell));
    ASSIGN_OR_RETURN(const double pods, Number(Cell(kPods)));
    // No machine has more than some 30 GiB for each core, but for a few that nobody runs pods on.
    if (cores > 10'000 || gibibytes > 200 * std::max(cores, 1.0) + (cores > 0 ? 0 : 50'000))
      return absl::InvalidArgumentError(
          "its size is too large; give cpu in cores and memory in GiB");
    return Resources{std::llround(cores * 1000), std::llround(gibibytes * (1 << 30)),
                     std::llround(pods)};
  }

  absl::Status ReadRow() {
    TypePrice row = {.name = std::string(Cell(kType)), .arch = Letters(Cell(kArch))};
    if (row.name.empty() || !kube::IsLabelValue(row.name)) {
      return absl::InvalidArgumentError(
          absl::StrCat(Quoted(row.name),
                       " is not an instance type; write it as in the nodes' label ", kTypeLabel));
    }
    const bool by_month = Cell(kHourly).empty();
    ASSIGN_OR_RETURN(row.hourly, Number(Cell(by_month ? kMonthly : kHourly)));
    if (row.hourly == 0)
      return absl::InvalidArgumentError("it has no price; give one, or remove the row");
    if (by_month) row.hourly /= kHoursInMonth;
    ASSIGN_OR_RETURN(row.capacity, ReadCapacity());
    if (row.arch == "x8664") row.arch = "amd64";
    if (row.arch == "aarch64") row.arch = "arm64";
    const std::string kind = Letters(Cell(kCapacityType));
    if (!kind.empty() && kind != "spot" && kind != "ondemand") {
      return absl::InvalidArgumentError(absl::StrCat(
          Quoted(Cell(kCapacityType)), " is not a capacity type; write on-demand or spot"));
    }
    const auto own =
        table_.try_emplace({absl::AsciiStrToLower(row.name), kind == "spot"}, row).first;
    if (own->second == row) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(row.name, " has another row that differs; keep one of them"));
  }

  usage::CsvSplitter splitter_;
  char separator_ = 0;  // until the header is found
  size_t width_ = 0;
  std::array<std::optional<size_t>, kColumns> places_;
  PriceTable table_;
};

}  // namespace

absl::StatusOr<PriceTable> ParsePriceTable(std::string_view text) {
  Reader reader;
  int64_t number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (const absl::Status status = reader.ReadLine(line); !status.ok())
      return WithContext(absl::StrCat("line ", number), status);
  }
  return std::move(reader).Finish();
}

}  // namespace vpa::capacity
