// JSON as a value, for output and requests that are not on a hot path. See also json_writer.h.
#pragma once

#include <string>

#include "absl/time/time.h"
#include "nlohmann/json.hpp"

namespace vpa {

// Keys stay in the order in which they were added. NaN and infinities are written as null.
using Json = nlohmann::ordered_json;

// Compact text. Bytes that are not UTF-8 become U+FFFD.
std::string ToText(const Json& json);

}  // namespace vpa

// RFC 3339 in UTC, cut to seconds.
template <>
struct nlohmann::adl_serializer<absl::Time> {
  // NOLINTNEXTLINE(readability-identifier-naming): the library's name
  static void to_json(vpa::Json& json, absl::Time time);
};
