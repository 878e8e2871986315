#include "net/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace vpa::net {
namespace {

bool ParseBracketed(const std::string& host, in6_addr& address) {
  return host.starts_with('[') && host.ends_with(']') &&
         inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1;
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  Address address = {.host = std::string(text.substr(0, colon))};
  const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains(".-_", c); };
  in6_addr unused;
  if (std::ranges::all_of(port, absl::ascii_isdigit) && absl::SimpleAtoi(port, &address.port) &&
      address.port <= 65535 &&
      (std::ranges::all_of(address.host, in_name) || ParseBracketed(address.host, unused))) {
    return address;
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(text), " is not HOST:PORT, like 127.0.0.1:8943"));
}

bool Address::IsLoopback() const {
  if (in_addr v4; inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == 127;
  if (in6_addr v6; ParseBracketed(host, v6)) return IN6_IS_ADDR_LOOPBACK(&v6);
  return absl::EqualsIgnoreCase(host, "localhost");
}

}  // namespace vpa::net
