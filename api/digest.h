// A name for text that callers choose, which they cannot make collide.
#pragma once

#include <openssl/sha.h>

#include <string>
#include <string_view>

#include "absl/strings/escaping.h"

namespace vpa::api {

// SHA-256, in hexadecimal.
inline std::string Digest(std::string_view text) {
  std::string bytes(SHA256_DIGEST_LENGTH, 0);
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(bytes.data()));
  return absl::BytesToHexString(bytes);
}

}  // namespace vpa::api
