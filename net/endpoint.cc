#include "net/endpoint.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"

namespace vpa::net {
namespace {

bool ParseBracketed(const std::string& host, in6_addr& address) {
  return host.starts_with('[') && host.ends_with(']') &&
         inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1;
}

std::string UrlPart(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, flags) != CURLUE_OK) return "";
  std::string result = text;
  curl_free(text);
  return result;
}

// The 4 or 16 bytes of an IP address.
std::optional<std::string> ParseAddress(std::string_view text) {
  const std::string bare(absl::StripSuffix(absl::StripPrefix(text, "["), "]"));
  std::array<char, 16> bytes = {};
  if (inet_pton(AF_INET, bare.c_str(), bytes.data()) == 1) return std::string(bytes.data(), 4);
  if (inet_pton(AF_INET6, bare.c_str(), bytes.data()) == 1) return std::string(bytes.data(), 16);
  return std::nullopt;
}

// `block` is an address, with or without "/bits".
bool InBlock(const std::string& address, std::string_view block) {
  const size_t slash = block.find('/');
  const std::optional<std::string> base = ParseAddress(block.substr(0, slash));
  if (!base || base->size() != address.size()) return false;
  size_t bits = address.size() * 8;
  if (slash != std::string_view::npos &&
      (!absl::SimpleAtoi(block.substr(slash + 1), &bits) || bits > address.size() * 8)) {
    return false;
  }
  for (size_t i = 0; i < bits; ++i) {
    if ((static_cast<uint8_t>(address[i / 8] ^ (*base)[i / 8]) & (0x80U >> i % 8)) != 0) {
      return false;
    }
  }
  return true;
}

bool MatchesEntry(const Endpoint& endpoint, std::string_view entry) {
  if (entry == "*") return true;
  const std::optional<std::string> address = ParseAddress(endpoint.host);
  if (address && InBlock(*address, entry)) return true;
  entry = absl::StripSuffix(entry, absl::StrCat(":", endpoint.port));
  if (address) return InBlock(*address, entry);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return endpoint.host.ends_with(entry);
  return endpoint.host == entry || endpoint.host.ends_with(absl::StrCat(".", entry));
}

std::string_view EnvironmentInEitherCase(const char* name) {
  for (const char* value : {std::getenv(name), std::getenv(absl::AsciiStrToLower(name).c_str())}) {
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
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

absl::StatusOr<Endpoint> Endpoint::Parse(std::string_view url) {
  const auto refuse = [](std::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrCat("the server's URL ", why, "; write it like https://host:port"));
  };
  if (absl::StrContains(url, '\0')) return refuse("has a NUL byte");
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  if (const CURLUcode code = curl_url_set(parts.get(), CURLUPART_URL, std::string(url).c_str(), 0);
      code != CURLUE_OK) {
    return refuse(absl::StrCat("is malformed (", curl_url_strerror(code), ")"));
  }
  const std::string scheme = UrlPart(parts.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return refuse("is neither http nor https");
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY}) {
    if (!UrlPart(parts.get(), part).empty()) return refuse("has a user, a password or a query");
  }
  Endpoint endpoint = {.https = scheme == "https",
                       .host = absl::AsciiStrToLower(UrlPart(parts.get(), CURLUPART_HOST)),
                       .path = UrlPart(parts.get(), CURLUPART_PATH)};
  if (!absl::SimpleAtoi(UrlPart(parts.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT), &endpoint.port)) {
    return refuse("has no valid port");
  }
  while (endpoint.path.ends_with('/')) endpoint.path.pop_back();
  return endpoint;
}

std::string Endpoint::Authority() const {
  return port == (https ? 443 : 80) ? host : absl::StrCat(host, ":", port);
}

std::string Endpoint::Url() const {
  return absl::StrCat(https ? "https://" : "http://", Authority(), path);
}

bool BypassesProxy(const Endpoint& endpoint, std::string_view no_proxy) {
  const std::string entries =
      absl::StrCat("localhost,127.0.0.0/8,::1,", absl::AsciiStrToLower(no_proxy));
  for (const std::string_view entry : absl::StrSplit(entries, ',', absl::SkipWhitespace())) {
    if (MatchesEntry(endpoint, absl::StripAsciiWhitespace(entry))) return true;
  }
  return false;
}

absl::StatusOr<std::string> ChooseProxy(const Endpoint& endpoint, std::string_view configured) {
  std::string_view proxy = configured;
  if (proxy.empty() && !BypassesProxy(endpoint, EnvironmentInEitherCase("NO_PROXY"))) {
    proxy = EnvironmentInEitherCase(endpoint.https ? "HTTPS_PROXY" : "HTTP_PROXY");
  }
  if (proxy.empty()) return "";
  const size_t separator = proxy.find("://");
  if (separator == std::string_view::npos) return absl::StrCat("http://", proxy);
  std::string scheme = absl::AsciiStrToLower(proxy.substr(0, separator));
  if (scheme == "socks5") scheme = "socks5h";  // the proxy resolves the name, as it does for Go
  if (scheme != "http" && scheme != "https" && scheme != "socks5h") {
    return absl::InvalidArgumentError("a proxy's URL must start with http, https or socks5");
  }
  return absl::StrCat(scheme, proxy.substr(separator));
}

}  // namespace vpa::net
