#include "net/tls.h"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/read_file.h"
#include "base/status.h"

namespace vpa::net {
namespace {

absl::Status Load(std::string_view what, Pem& pem) {
  if (pem.empty()) return absl::OkStatus();
  if (!pem.file.empty()) {
    absl::StatusOr<std::string> text = ReadFile(pem.file, kMaxPemBytes);
    if (!text.ok()) return WithContext(what, text.status());
    pem.data = *std::move(text);
  }
  // Looking for the end also catches a file that is still being written.
  if (absl::StrContains(pem.data, "-----END ")) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(what, pem.file.empty() ? "" : " in ", pem.file,
                                                 " is not PEM text (-----BEGIN ... -----END)"));
}

}  // namespace

absl::StatusOr<TlsOptions> LoadTlsFiles(TlsOptions options) {
  if (options.insecure && !options.ca.empty()) {
    return absl::InvalidArgumentError(
        "a CA certificate is given, yet TLS verification is turned off; drop one of the two");
  }
  if (options.client_certificate.empty() != options.client_key.empty()) {
    return absl::InvalidArgumentError("a client certificate and its key must be given together");
  }
  RETURN_IF_ERROR(Load("the CA certificate", options.ca));
  RETURN_IF_ERROR(Load("the client certificate", options.client_certificate));
  RETURN_IF_ERROR(Load("the client key", options.client_key));
  return options;
}

std::string SystemCaFile() {
  if (const char* file = std::getenv("SSL_CERT_FILE"); file != nullptr && *file != '\0') {
    return file;
  }
  for (const char* file : {
           "/etc/ssl/certs/ca-certificates.crt",  // Debian, Alpine, distroless
           "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
           "/etc/ssl/ca-bundle.pem",  // SUSE
           "/etc/ssl/cert.pem",
       }) {
    if (access(file, R_OK) == 0) return file;
  }
  return "";
}

}  // namespace vpa::net
