// The API's logic. It stands between the server's threads and the loop, and knows nothing of gRPC.
#pragma once

#include <atomic>
#include <functional>

#include "absl/container/btree_set.h"
#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "api/access.h"
#include "api/api.h"
#include "api/backend.h"
#include "api/change_log.h"
#include "api/loop_caller.h"
#include "net/event_loop.h"

namespace vpa::api {

// Api's methods are for any thread but the loop's. The rest, and destruction, are for the loop's.
class Dispatcher : public Api, public Listener {
 public:
  struct Options {
    Access::Options access;
    bool ingest = false;
    WatchLimits watches;
    int ingest_streams = 128;
    std::function<void(bool)> serving_changed = [](bool) {};
  };

  Dispatcher(net::EventLoop& loop, Options options);

  // Ends every call. Wait for them to return before destroying the dispatcher.
  void Close() { caller_.Close(); }

  void SetBackend(Backend* backend) override;
  void Changed(const Name& name) override;
  void Removed(const Name& name) override;

  absl::Status Authenticate(const Call& call) override { return access_.Authenticate(call); }
  absl::StatusOr<Report> Get(const Call& call, Name name, explain::Detail detail) override;
  absl::StatusOr<Page> List(const Call& call, const ListQuery& query) override;
  absl::Status Watch(const Call& call, const Filter& filter, WatchWriter write) override;
  absl::StatusOr<Comparison> Preview(const Call& call, Name name, Tuning tuning) override;
  absl::Status Ingest(const Call& call, BatchReader read, ReceiptWriter write) override;

 private:
  class Scope;
  class Watcher;

  // Runs `task` on the loop if there is a backend. It must own all that it uses.
  template <typename T>
  absl::StatusOr<T> WithBackend(const Call& call,
                                absl::AnyInvocable<void(Backend&, Reply<T>)> task);
  // Checks the name, giving it a namespace if it has none, and the caller's right to read it.
  absl::Status Admit(const Call& call, Name& name);
  // Visits the matches after `after` that the scope allows, until `visit` returns false or has
  // had `wanted` of them, which is at least one.
  absl::Status ForEach(const Call& call, Scope& scope, const Filter& filter, Name after,
                       explain::Detail detail, size_t wanted,
                       absl::FunctionRef<bool(Report&)> visit);
  absl::StatusOr<Receipt> IngestOne(const Call& call, Batch batch);
  void Prune();

  net::EventLoop& loop_;
  const Options options_;
  LoopCaller caller_;
  Access access_;
  ChangeLog changes_;
  std::atomic<bool> serving_ = false;
  std::atomic<int> ingest_streams_ = 0;

  // The loop's.
  Backend* backend_ = nullptr;
  absl::btree_set<Name> names_;  // of all workloads
  net::Pending prune_timer_;
};

}  // namespace vpa::api
