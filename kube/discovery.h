// Finds the resource that serves a kind.
#pragma once

#include <string>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kube/client.h"

namespace vpa::kube {

struct Resource {
  std::string api_version;  // the server's preferred one for this kind
  std::string name;         // "rollouts"
  bool namespaced = true;
};

// Caches what the server offers. The cache is refreshed when it is old, and, rate-limited, when
// a kind is unknown. Concurrent look-ups share one fetch.
class Discovery {
 public:
  // How long an answer is trusted, and how long one that lacks a wanted kind is.
  struct Options {
    absl::Duration max_age = absl::Minutes(5);
    absl::Duration max_age_on_miss = absl::Seconds(10);
  };

  Discovery(Client& client, Options options);
  ~Discovery();

  // NotFound, as `no matches for kind "<kind>" in group "<group>"`, only when the server's answer
  // for that group was whole; any other error is temporary.
  net::Pending Find(std::string group, std::string kind,
                    absl::AnyInvocable<void(absl::StatusOr<Resource>)> done);
};

}  // namespace vpa::kube
