// Controllers of any other kind, known through their scale subresource.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/discovery.h"
#include "kube/feed.h"
#include "recommender/options.h"
#include "recommender/request_queue.h"
#include "recommender/targets/controller.h"

namespace vpa::recommender {

// Upstream's permissions allow no watch on these, so each is read again every few loops.
class ScalableControllers {
 public:
  ScalableControllers(kube::Client& client, const Options& options);

  // NotFound if the object or its scale subresource is missing; or see NotKnownYet. An answer
  // stands while the server cannot be reached. Valid until the event loop runs again.
  absl::StatusOr<const Controller*> Find(std::string_view ns, const ObjectRef& ref, bool is_target);

  // Call once per loop, after all look-ups. Refreshes what was asked for, and forgets the rest.
  void EndLoop();

 private:
  struct Entry : std::enable_shared_from_this<Entry> {
    std::string ns;
    std::string group;
    std::string kind;
    std::string name;
    absl::StatusOr<Controller> answer = NotKnownYet();
    net::Pending discovering;
    int loops_left = 0;
    bool fetching = false;
    bool asked_as_target = false;
    bool asked = false;
  };

  void Fetch(Entry& entry);
  void Settle(Entry& entry, absl::StatusOr<Controller> answer);

  kube::Discovery discovery_;
  RequestQueue queue_;
  absl::flat_hash_map<std::string, std::shared_ptr<Entry>> entries_;
  kube::FeedStats& stats_;
};

}  // namespace vpa::recommender
