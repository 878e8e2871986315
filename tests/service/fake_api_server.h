// An API server in memory, behind kube::Client, whose requests can be made to fail or hang.
#pragma once

#include <climits>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/json.h"
#include "kube/client.h"
#include "net/event_loop.h"

namespace vpa::recommender {

inline constexpr std::string_view kPodMetrics = "pods.metrics.k8s.io";

// It serves every resource, tells them apart by name alone, and has no discovery. Lists have one
// page, watches never end, and everything is JSON. A request takes a millisecond.
class FakeApiServer {
 public:
  struct Call {
    std::string verb;      // get, list, watch, create, patch or delete
    std::string resource;  // with any subresource
    std::string ns;
    std::string name;
    absl::Time time;
  };
  // What is left out matches anything. The verb "write" is create or patch.
  struct Filter {
    std::string_view verb;
    std::string_view resource;
    std::optional<std::string_view> ns;

    bool Matches(const Call& call) const;
  };
  struct Usage {
    int64_t millicores = 0;
    int64_t bytes = 0;
    std::string container = "app";
    std::optional<absl::Time> time;  // empty: that of each request
  };

  explicit FakeApiServer(net::EventLoop& loop) : loop_(loop) {}

  // The server must outlive the client.
  std::unique_ptr<kube::Client> Connect();

  // --- What others do to the cluster. Objects and patches are JSON text.

  // Creates or replaces.
  void Put(std::string_view resource, std::string_view object);
  void Edit(std::string_view resource, std::string_view ns, std::string_view name,
            std::string_view merge_patch);
  void Delete(std::string_view resource, std::string_view ns, std::string_view name);
  // Watches see `last_state`, which they need not have seen before.
  void Delete(std::string_view resource, std::string_view last_state);
  void SetUsage(std::string_view ns, std::string_view pod, Usage usage);
  void ClearUsage() { usage_.clear(); }

  // --- Faults. They meet new requests only, and the first that matches applies. The filter's
  // strings must outlive the fault.

  void Fail(const Filter& filter, absl::StatusCode code, int times = INT_MAX);
  // The request has no effect, and waits for Heal or its timeout.
  void Hang(const Filter& filter);
  // Writes take effect as usual, but their replies come this much later.
  void DelayReplies(absl::Duration delay) { reply_delay_ = delay; }
  // Ends all faults, and serves the requests that hang.
  void Heal();

  // --- What there is to see.

  // Null if there is none.
  Json Get(std::string_view resource, std::string_view ns, std::string_view name) const;
  // By namespace and name.
  std::vector<Json> All(std::string_view resource) const;
  // In the order in which they were sent, whatever became of them.
  std::vector<Call> Calls(const Filter& filter) const;
  int Count(const Filter& filter) const { return static_cast<int>(Calls(filter).size()); }

 private:
  class Connection;
  class Exchange;
  class Watcher;

  using Key = std::tuple<std::string, std::string, std::string>;  // resource, namespace, name
  struct Revision {
    Key key;
    int64_t version = 0;
    bool deleted = false;
    Json object;
    std::string text;
  };
  using RevisionPtr = std::shared_ptr<const Revision>;
  struct Fault {
    Filter filter;
    std::optional<absl::StatusCode> code;  // empty: it hangs
    int times = INT_MAX;
  };

  // Logs the call, and runs `serve` with OK or with the fault that it met.
  net::Pending Admit(Call call, absl::Duration timeout,
                     absl::AnyInvocable<void(const absl::Status&)> serve);
  absl::StatusOr<std::string> Serve(const Call& call, const kube::Request& request);
  std::vector<std::string> Items(const Call& call, std::string_view field_selector) const;
  RevisionPtr Commit(const Key& key, Json object, bool deleted = false);

  net::EventLoop& loop_;
  std::map<Key, RevisionPtr> objects_;
  std::map<std::pair<std::string, std::string>, Usage> usage_;
  int64_t version_ = 1;
  std::deque<RevisionPtr> recent_;  // for watches that start from an earlier version
  std::vector<std::weak_ptr<Watcher>> watchers_;
  std::vector<Fault> faults_;
  absl::Duration reply_delay_;
  std::vector<std::weak_ptr<Exchange>> hanging_;
  std::vector<Call> calls_;
};

}  // namespace vpa::recommender
