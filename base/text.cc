#include "base/text.h"

#include <unicode/utf8.h>

#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace vpa {
namespace {

// C1 controls, and the marks that reverse the direction of what follows.
bool IsControl(std::string_view character) {
  return character < "\xC2\xA0" || (character >= "\xE2\x80\xA8" && character <= "\xE2\x80\xAE") ||
         (character >= "\xE2\x81\xA6" && character <= "\xE2\x81\xA9");
}

}  // namespace

size_t Utf8Length(std::string_view text) {
  size_t length = 0;
  UChar32 code = 0;
  U8_NEXT(text, length, text.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's
  return code >= 0x80 ? length : 0;
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    size_t length = Utf8Length(text);
    if (length > 0 && !IsControl(text.substr(0, length))) {
      out += text.substr(0, length);
    } else if (length = 1; absl::ascii_isprint(text[0])) {
      out += text[0];
    } else {
      absl::StrAppendFormat(&out, "\\x%02x", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(length);
  }
  return out;
}

std::string Quoted(std::string_view text, size_t limit) {
  return absl::StrCat("\"", Printable(text.substr(0, limit)), text.size() > limit ? "...\"" : "\"");
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Wrap(std::string_view text, std::string_view indent) {
  constexpr size_t kWidth = 100;
  std::string out;
  size_t column = 0;
  for (const std::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    if (column > 0 && column + 1 + word.size() > kWidth) {
      out += '\n';
      column = 0;
    }
    const std::string_view gap = column == 0 ? indent : " ";
    absl::StrAppend(&out, gap, word);
    column += gap.size() + word.size();
  }
  return out.empty() ? out : out + '\n';
}

std::string ShowTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", time, absl::UTCTimeZone());
}

std::string ShowSpan(absl::Duration span) {
  if (span >= absl::Hours(48)) return absl::StrFormat("%.1f days", absl::ToDoubleHours(span) / 24);
  if (span >= absl::Hours(2)) return Count(absl::ToInt64Hours(span), "hour");
  return Count(absl::ToInt64Minutes(span), "minute");
}

}  // namespace vpa
