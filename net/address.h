// Where a server listens.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace vpa::net {

struct Address {
  // "host:port", "[::1]:port" or ":port".
  static absl::StatusOr<Address> Parse(std::string_view text);

  // By its spelling alone: no name but "localhost" counts.
  bool IsLoopback() const;

  std::string host;  // as written; empty for every address
  int port = 0;
};

}  // namespace vpa::net
