#include "usage/csv.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace vpa::usage {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

std::string_view StripSpace(std::string_view cell) {
  while (absl::ConsumePrefix(&cell, " ") || absl::ConsumePrefix(&cell, "\t") ||
         absl::ConsumePrefix(&cell, kNoBreakSpace) || absl::ConsumeSuffix(&cell, " ") ||
         absl::ConsumeSuffix(&cell, "\t") || absl::ConsumeSuffix(&cell, kNoBreakSpace)) {
  }
  return cell;
}

std::string_view Trim(std::string_view cell) {
  const auto plain = [](char c) { return c > ' ' && c <= '~'; };
  return cell.empty() || (plain(cell.front()) && plain(cell.back())) ? cell : StripSpace(cell);
}

bool IsFormula(std::string_view text) {
  const size_t start = text.find_first_not_of("' ");
  return start != text.npos && std::string_view("=+-@").find(text[start]) != text.npos;
}

}  // namespace

bool CsvSplitter::Split(std::string_view line, char separator) {
  cells_.clear();
  if (line.find('"') != line.npos) return SplitQuoted(line, separator);
  for (size_t start = 0;;) {
    const size_t end = line.find(separator, start);
    cells_.push_back(Trim(line.substr(start, end - start)));
    if (end == line.npos) return true;
    start = end + 1;
  }
}

bool CsvSplitter::SplitQuoted(std::string_view line, char separator) {
  unquoted_.clear();
  unquoted_.reserve(line.size());  // so that earlier cells stay in place
  size_t start = 0;
  const auto cell = [&] { return Trim(std::string_view(unquoted_).substr(start)); };
  bool in_quotes = false;
  bool blank = true;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"' && (in_quotes || blank)) {
      if (in_quotes && line.substr(i + 1).starts_with('"')) {
        unquoted_ += line[++i];
      } else {
        in_quotes = !in_quotes;
      }
      blank = false;
    } else if (c == separator && !in_quotes) {
      cells_.push_back(cell());
      start = unquoted_.size();
      blank = true;
    } else {
      unquoted_ += c;
      blank = blank && c == ' ';
    }
  }
  cells_.push_back(cell());
  return !in_quotes;
}

void AppendCell(std::string_view text, std::string& out) {
  const std::string cell = absl::StrCat(IsFormula(text) ? "'" : "", Printable(text));
  if (cell.find_first_of("\",;") == cell.npos) {
    out += cell;
  } else {
    absl::StrAppend(&out, "\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
  }
}

std::string_view UnescapeFormula(std::string_view cell) {
  return cell.starts_with('\'') && IsFormula(cell) ? cell.substr(1) : cell;
}

void AppendDecimal(int64_t value, int64_t scale, std::string& out) {
  absl::StrAppend(&out, value / scale);
  if (value % scale == 0) return;
  const size_t point = out.size();
  absl::StrAppend(&out, scale + value % scale);
  out[point] = '.';
  while (out.back() == '0') out.pop_back();
}

}  // namespace vpa::usage
