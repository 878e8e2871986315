// Whom to trust, and which certificate to show.
#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace vpa::net {

inline constexpr size_t kMaxPemBytes = size_t{4} << 20;

// PEM text, given as it is or as a file that may be replaced while we run.
struct Pem {
  bool empty() const { return file.empty() && data.empty(); }
  friend bool operator==(const Pem&, const Pem&) = default;

  std::string file;
  std::string data;
};

struct TlsOptions {
  friend bool operator==(const TlsOptions&, const TlsOptions&) = default;

  Pem ca;  // replaces the system's roots
  Pem client_certificate;
  Pem client_key;
  // Skips verification of the server.
  bool insecure = false;
  // The name to send (SNI) and verify in place of the URL's host.
  std::string server_name;
};

// `options` with the `data` of each file filled in afresh. Refuses what is not PEM, half of a
// key pair, and a CA together with `insecure`.
absl::StatusOr<TlsOptions> LoadTlsFiles(TlsOptions options);

// The system's bundle of root certificates: $SSL_CERT_FILE, else the first of the distributions'
// usual paths that exists, else "".
std::string SystemCaFile();

}  // namespace vpa::net
