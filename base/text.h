// Text for people to read, safe to show whoever wrote it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace vpa {

// The length of the multi-byte UTF-8 character that starts `text`, or 0 if there is none.
size_t Utf8Length(std::string_view text);

// `text` with what a terminal would act on, and bytes that are not UTF-8, written as \xNN.
std::string Printable(std::string_view text);

// For messages: printable, in double quotes, and cut with "..." after `limit` bytes.
std::string Quoted(std::string_view text, size_t limit = 60);

// "1 pod", "2 pods".
std::string Count(int64_t count, std::string_view noun);

// The words of `text` in lines that start with `indent`, and fit 100 columns if the words allow.
std::string Wrap(std::string_view text, std::string_view indent);

// "2024-05-31 12:00 UTC".
std::string ShowTime(absl::Time time);
// "45 minutes", "5 hours" or "2.5 days".
std::string ShowSpan(absl::Duration span);

}  // namespace vpa
