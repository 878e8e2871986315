#include "base/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace vpa {
namespace {

template <typename Number>
JsonWriter& WriteNumber(JsonWriter& json, Number number) {
  std::array<char, 32> text;
  return json.Raw({text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr});
}

}  // namespace

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  out_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view text) {
  Raw("\"");
  const auto is_plain = [](unsigned char c) {
    return c >= 0x20 && c < 0x80 && c != '"' && c != '\\';
  };
  while (!text.empty()) {
    const auto c = static_cast<unsigned char>(text[0]);
    size_t length = 1;
    if (c == '"' || c == '\\') {
      out_ += '\\';
      out_ += text[0];
    } else if (c < 0x20) {
      absl::StrAppendFormat(&out_, "\\u%04x", c);
    } else if (c < 0x80) {
      length = std::ranges::find_if_not(text, is_plain) - text.begin();
      out_ += text.substr(0, length);
    } else if (const size_t valid = Utf8Length(text); valid > 0) {
      length = valid;
      out_ += text.substr(0, length);
    } else {
      out_ += "\\ufffd";
    }
    text.remove_prefix(length);
  }
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::Int(int64_t number) { return WriteNumber(*this, number); }

JsonWriter& JsonWriter::Double(double number) {
  if (!std::isfinite(number)) return Null();
  if (std::abs(number) < 1e15) return WriteNumber(*this, number);
  // Written out in full, readers would take it for an integer that overflows.
  return Raw(absl::StrFormat("%.16e", number));
}

JsonWriter& JsonWriter::Time(absl::Time time) {
  const absl::CivilSecond t = absl::ToCivilSecond(time, absl::UTCTimeZone());
  return Raw(absl::StrFormat("\"%04d-%02d-%02dT%02d:%02d:%02dZ\"", t.year(), t.month(), t.day(),
                             t.hour(), t.minute(), t.second()));
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  if (needs_comma_) out_ += ',';
  out_ += json;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::Open(char bracket) {
  Raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
  return *this;
}

}  // namespace vpa
