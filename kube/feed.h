// Keeps a Store in step with one collection: list, watch, and recover from whatever goes wrong.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kube/client.h"
#include "kube/failure_log.h"
#include "kube/flow_control.h"
#include "kube/value.h"

namespace vpa::kube {

// Receives a collection's objects. Nothing is cached on its behalf.
class Store {
 public:
  virtual ~Store() = default;

  // A list begins. It may be abandoned and begun again.
  virtual void BeginList() = 0;
  // The list was complete: an object not upserted since the last BeginList is gone.
  virtual void EndList() = 0;
  // An error rejects that one object; the feed counts it, logs it and goes on.
  virtual absl::Status Upsert(Value object) = 0;
  // `object` is its last state.
  virtual absl::Status Remove(Value object) = 0;
};

struct FeedOptions {
  std::string api_version;     // "apps/v1"
  std::string resource;        // "deployments"; names the feed in logs
  std::string ns;              // empty: every namespace
  std::string field_selector;  // not escaped
  Accept accept = Accept::kProtobuf;
};

class Feed {
 public:
  // Starts at once; stops when destroyed. `client` and `store` must outlive it. The store is
  // never called from the constructor, and must not destroy the feed from inside a call.
  Feed(Client& client, FeedOptions options, Store& store);
  ~Feed();

  // Whether a list has ever been complete. True already inside the first EndList.
  bool synced() const { return synced_; }
  // Why the store may be out of date; OK from a complete list or an accepted watch until the next
  // failure. A routine end of a watch, or a 410, is no failure here.
  const absl::Status& status() const { return status_; }
  const FeedStats& stats() const { return stats_; }
  const FeedOptions& options() const { return options_; }

 private:
  void List();
  void OnListed(const absl::StatusOr<std::string>& version);
  void Watch();
  void OnEvent(const WatchEvent& event);
  void OnWatchEnded(absl::Status status);
  void Reject(Value object, const absl::Status& why);
  void Fail(std::string_view verb, const absl::Status& status);
  void SetStatus(const absl::Status& status);
  void Retry(void (Feed::*step)());

  Client& client_;
  const FeedOptions options_;
  Store& store_;
  const std::string path_;
  FailureLog log_;
  Backoff backoff_;
  FeedStats& stats_;
  absl::Status status_ = absl::UnavailableError("the first list has not arrived yet");
  bool synced_ = false;
  bool unpaged_ = false;       // the last list outlived its continue token
  std::string version_;        // where the watch resumes
  int fruitless_watches_ = 0;  // in a row, accepted and then failed with no event
  bool watch_had_event_ = false;
  std::optional<net::SteadyTime> watch_accepted_;
  std::optional<net::SteadyTime> rejection_logged_;
  int rejections_logged_ = 0;  // since then
  net::Pending recovery_;      // declares the feed healthy once its watch has lasted
  net::Pending step_;          // the list, the watch, or the pause before one
};

}  // namespace vpa::kube
