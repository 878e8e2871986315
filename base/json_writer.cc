#include "base/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace vpa {
namespace {

constexpr size_t kFirstBytes = 1023;
// Years 1 to 9999, which is all that RFC 3339 can write.
constexpr absl::Time kFirstTime = absl::FromUnixSeconds(-62'135'596'800);
constexpr absl::Time kLastTime = absl::FromUnixSeconds(253'402'300'799);

template <typename Number>
JsonWriter& WriteNumber(JsonWriter& json, Number number) {
  std::array<char, 32> text;
  return json.Raw({text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr});
}

bool IsPlain(unsigned char c) { return c >= 0x20 && c < 0x80 && c != '"' && c != '\\'; }

size_t CountPlain(std::string_view text) {
  // The compiler checks a block at once, which pays for the base64 in checkpoints.
  constexpr size_t kBlock = 32;
  size_t count = 0;
  for (; count + kBlock <= text.size(); count += kBlock) {
    uint8_t others = 0;
    for (size_t i = 0; i < kBlock; ++i) others |= IsPlain(text[count + i]) ? 0 : 1;
    if (others != 0) break;
  }
  while (count < text.size() && IsPlain(text[count])) ++count;
  return count;
}

}  // namespace

inline void JsonWriter::Append(std::string_view text) {
  if (out_.size() - size_ < text.size())
    out_.resize(std::max(2 * (size_ + text.size()), kFirstBytes));
  std::ranges::copy(text, &out_[size_]);
  size_ += text.size();
}

inline void JsonWriter::AppendComma() {
  if (std::exchange(needs_comma_, true)) Append(",");
}

void JsonWriter::AppendEscaped(std::string_view text) {
  while (!text.empty()) {
    const auto c = static_cast<unsigned char>(text[0]);
    size_t length = 1;
    if (IsPlain(c)) {
      length = CountPlain(text);
      Append(text.substr(0, length));
    } else if (c == '"' || c == '\\') {
      Append(c == '"' ? R"(\")" : R"(\\)");
    } else if (c < 0x20) {
      Append(absl::StrFormat("\\u%04x", c));
    } else if (const size_t valid = Utf8Length(text); valid > 0) {
      length = valid;
      Append(text.substr(0, length));
    } else {
      Append("\\ufffd");
    }
    text.remove_prefix(length);
  }
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  Append(":");
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view text) {
  AppendComma();
  Append("\"");
  AppendEscaped(text);
  Append("\"");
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
  const absl::CivilSecond t =
      absl::CivilSecond(1970) + absl::ToUnixSeconds(std::clamp(time, kFirstTime, kLastTime));
  char text[] = "\"0000-00-00T00:00:00Z\"";
  const auto put = [&](int last, int64_t number) {
    for (; number > 0; number /= 10) text[last--] = static_cast<char>('0' + number % 10);
  };
  put(4, t.year());
  put(7, t.month());
  put(10, t.day());
  put(13, t.hour());
  put(16, t.minute());
  put(19, t.second());
  return Raw(text);
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  AppendComma();
  Append(json);
  return *this;
}

std::string JsonWriter::Take() {
  out_.resize(std::exchange(size_, 0));
  return std::exchange(out_, {});
}

JsonWriter& JsonWriter::Open(char bracket) {
  AppendComma();
  Append({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  Append({&bracket, 1});
  needs_comma_ = true;
  return *this;
}

}  // namespace vpa
