// Keeps a Store in step with one collection: list, watch, and recover from whatever goes wrong.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "kube/client.h"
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

struct FeedStats {
  int64_t attempts = 0;  // lists and watches begun
  int64_t failures = 0;
  int64_t rejected = 0;  // objects
};

class Feed {
 public:
  // Starts at once; stops when destroyed. `client` and `store` must outlive it.
  Feed(Client& client, FeedOptions options, Store& store);
  ~Feed();

  // Whether a list has ever been complete. True already inside the first EndList.
  bool synced() const;
  // Why the store may be out of date; OK from a complete list or an accepted watch until the next
  // failure. A routine end of a watch, or a 410, is no failure here.
  const absl::Status& status() const;
  const FeedStats& stats() const;
  const FeedOptions& options() const;
};

}  // namespace vpa::kube
