// Builds compact JSON text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace vpa {

// Appends values in order and supplies the commas. The caller balances the brackets.
//
//   JsonWriter json;
//   json.BeginObject().Key("name").String(name).EndObject();
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }

  JsonWriter& Key(std::string_view key);
  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& String(std::string_view text);
  JsonWriter& Int(int64_t number);
  // The shortest text that reads back as `number`; null unless finite.
  JsonWriter& Double(double number);
  JsonWriter& Bool(bool value) { return Raw(value ? "true" : "false"); }
  JsonWriter& Null() { return Raw("null"); }
  // As Kubernetes writes times: RFC 3339, UTC, whole seconds, within the years 1 to 9999.
  JsonWriter& Time(absl::Time time);
  // A value that is JSON already.
  JsonWriter& Raw(std::string_view json);

  std::string Take();

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  void Append(std::string_view text);
  void AppendEscaped(std::string_view text);
  void AppendComma();

  // Grown ahead of the text, which takes its first `size_` bytes. Most pieces are a few bytes, and
  // std::string's own append would cost several times the copy.
  std::string out_;
  size_t size_ = 0;
  bool needs_comma_ = false;
};

}  // namespace vpa
