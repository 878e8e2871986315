// Writes protobuf by hand, independently of the code that reads it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace vpa::kube::pb {

inline std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 128; number >>= 7) bytes.push_back(static_cast<char>(number | 128));
  bytes.push_back(static_cast<char>(number));
  return bytes;
}

inline std::string Int(uint64_t field, uint64_t value) {
  return Varint(field << 3) + Varint(value);
}

inline std::string Bytes(uint64_t field, std::string_view value) {
  return absl::StrCat(Varint(field << 3 | 2), Varint(value.size()), value);
}

inline std::string Envelope(std::string_view kind, std::string_view raw) {
  return std::string("k8s\0", 4) + Bytes(1, Bytes(1, "v1") + Bytes(2, kind)) + Bytes(2, raw);
}

inline std::string Event(std::string_view type, std::string_view kind, std::string_view raw) {
  return Bytes(1, type) + Bytes(2, Bytes(1, Envelope(kind, raw)));
}

inline std::string Framed(std::string_view frame) {
  std::string bytes;
  for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(frame.size() >> shift);
  return bytes.append(frame);
}

}  // namespace vpa::kube::pb
