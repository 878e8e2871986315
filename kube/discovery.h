// Finds the resource that serves a kind.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kube/client.h"

namespace vpa::kube {

struct Resource {
  std::string api_version;  // the server's preferred one for this kind
  std::string name;         // "rollouts"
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

  Discovery(Client& client, Options options) : client_(client), options_(options) {}

  // NotFound, as `no matches for kind "<kind>" in group "<group>"`, only when the server's answer
  // for that group was whole; any other error is temporary.
  net::Pending Find(std::string group, std::string kind,
                    absl::AnyInvocable<void(absl::StatusOr<Resource>)> done);

 private:
  struct Group {
    absl::flat_hash_map<std::string, Resource> kinds;
    absl::Status status;  // why some kinds may be missing
  };
  struct Catalog {
    absl::flat_hash_map<std::string, Group> groups;
    absl::Status core_status;   // of /api
    absl::Status named_status;  // of /apis
  };
  class Fetch;

  absl::StatusOr<Resource> LookUp(const std::string& group, const std::string& kind) const;
  void Adopt(Catalog fresh);

  Client& client_;
  const Options options_;
  Catalog catalog_;
  std::optional<net::SteadyTime> fetched_;
  net::WaitList waiters_;
  net::Pending fetch_;
};

}  // namespace vpa::kube
