// Server addresses, and the proxy that leads to one.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace vpa::net {

// Where a server listens.
struct Address {
  // "host:port", "[::1]:port" or ":port".
  static absl::StatusOr<Address> Parse(std::string_view text);

  // By its spelling alone: no name but "localhost" counts.
  bool IsLoopback() const;

  std::string host;  // as written; empty for every address
  int port = 0;
};

struct Endpoint {
  // "https://host:6443/prefix". Only http and https, with no query and no password. Errors do not
  // quote the text, which may hold one.
  static absl::StatusOr<Endpoint> Parse(std::string_view url);

  std::string Authority() const;  // "host:port", without the scheme's default port
  std::string Url() const;

  bool https = true;
  std::string host;  // in lower case; IPv6 in brackets
  int port = 443;
  std::string path;  // escaped, with no slash at the end
};

// Whether a NO_PROXY list exempts `endpoint`. Entries are separated by commas: "*", an address, a
// CIDR block, "example.com" (and its subdomains) or ".example.com" (subdomains only), each with
// an optional port. Loopback is always exempt.
bool BypassesProxy(const Endpoint& endpoint, std::string_view no_proxy);

// The proxy to use for `endpoint` in libcurl's spelling, or "" for none: `configured` if it is
// set, else what HTTPS_PROXY, HTTP_PROXY and NO_PROXY (in either case) say, as Go reads them.
absl::StatusOr<std::string> ChooseProxy(const Endpoint& endpoint, std::string_view configured);

}  // namespace vpa::net
