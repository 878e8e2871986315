// Deployments, StatefulSets and the other built-in controllers, followed through watches.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/feed.h"
#include "recommender/targets/controller.h"

namespace vpa::recommender {

// A kind is watched only from the first time that it is asked for. ReplicaSets and Jobs are by far
// the most numerous, and most clusters never aim a VPA at one.
class WellKnownControllers {
 public:
  // An empty `ns` means all namespaces.
  WellKnownControllers(kube::Client& client, std::string ns);
  ~WellKnownControllers();

  static bool Covers(std::string_view kind);

  // `kind` is covered. NotFound, or see NotKnownYet. Valid until the event loop runs again.
  absl::StatusOr<const Controller*> Find(std::string_view ns, std::string_view kind,
                                         std::string_view name);

  // The namespaces in which a controller has come, changed or gone since the last call.
  absl::flat_hash_set<std::string> TakeChanged() { return std::exchange(changed_, {}); }

 private:
  class Table;

  kube::Client& client_;
  const std::string ns_;
  absl::flat_hash_set<std::string> changed_;
  std::vector<std::unique_ptr<Table>> tables_;  // by kind; null until needed
};

}  // namespace vpa::recommender
