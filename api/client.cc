#include "api/client.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "api/module.h"
#include "base/status.h"
#include "net/endpoint.h"
#include "net/tls.h"

namespace vpa::api {

absl::StatusOr<std::unique_ptr<Client>> Connect(const ClientOptions& options) {
  ASSIGN_OR_RETURN(const net::Address address, net::Address::Parse(options.address));
  ClientOptions own = options;
  own.address = address.host.empty() ? "localhost" + options.address : options.address;
  const bool local = address.host.empty() || address.IsLoopback();
  own.tls |= !local || !own.ca_file.empty() || !own.cert_file.empty() || !own.key_file.empty();
  absl::StripAsciiWhitespace(&own.token);
  if (!std::ranges::all_of(own.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token has characters that no token can have");
  }
  if (own.tls && own.ca_file.empty()) own.ca_file = net::SystemCaFile();
  ASSIGN_OR_RETURN(const net::TlsOptions tls,
                   net::LoadTlsFiles({.ca = {own.ca_file},
                                      .client_certificate = {own.cert_file},
                                      .client_key = {own.key_file}}));
  ASSIGN_OR_RETURN(Module* const module, LoadModule());
  return module->Connect(own, {tls.ca.data, tls.client_certificate.data, tls.client_key.data},
                         /*may_use_proxy=*/!local);
}

}  // namespace vpa::api
