// Loads, saves and collects checkpoint objects.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "checkpoint/schedule.h"
#include "kube/client.h"
#include "kube/feed.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"
#include "recommender/request_queue.h"
#include "recommender/storage/checkpoint_store.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

// Nothing is written until the checkpoints have been listed, and a write to an object that has
// changed since we last read it is refused by the server. So an object that we cannot read, such
// as one from a later release, is never overwritten.
class CheckpointKeeper {
 public:
  // Starts listing. Checkpoints of the cluster's present VPAs load as they stream past.
  CheckpointKeeper(kube::Client& client, const Options& options, Cluster& cluster,
                   Telemetry& telemetry, std::function<bool()> may_write);

  const kube::Feed& feed() const { return feed_; }
  size_t waiting() const { return queue_.waiting(); }

  bool HasCheckpoint(const Vpa& vpa) { return store_.index().Of(vpa.ns, vpa.name) != nullptr; }

  // Fetches the checkpoints of a VPA that has just become ours. It is not Ready until then.
  void Load(Vpa& vpa);

  // Makes a periodic save due if it is this VPA's turn, then as SaveIfNeeded.
  void Maintain(Vpa& vpa, int64_t loop);
  // Queues the saves that the VPA's histories need.
  void SaveIfNeeded(Vpa& vpa);
  // Deletes the checkpoint of a container whose history has expired.
  void Expire(const Vpa& vpa, std::string_view container);

  // Deletes the checkpoints of VPAs that `exists` denies and the server confirms to be gone.
  void CollectGarbage(absl::FunctionRef<bool(std::string_view ns, std::string_view vpa)> exists);
  int64_t CountUnreadable();

  // Saves all that is unsaved, most urgent first, with no rate limit.
  void Flush(int64_t loop, absl::AnyInvocable<void()> done);

 private:
  using Job = RequestQueue::Job;
  // Identifies an object across the wait for a reply.
  struct Address {
    std::string ns;
    std::string vpa;
    std::string name;

    std::string Path() const;
  };

  // Reads an object into the store; `done` is told whether its state is now known.
  Job Read(const Address& address, absl::AnyInvocable<void(bool known)> done);
  void LoadOne(const std::weak_ptr<Vpa>& vpa, const Address& address);
  void Enqueue(Vpa& vpa, int priority);
  std::optional<Job> SaveNext(Vpa& vpa, int priority);
  std::optional<Job> Save(Vpa& vpa, model::History& history, int name_attempt);
  void Saved(const std::weak_ptr<Vpa>& vpa, const Address& address, const std::string& container,
             checkpoint::Attempt attempt, int name_attempt,
             const absl::StatusOr<kube::Value>& reply);
  void Delete(Address address);
  void NoteFailure(std::string_view verb, const Address& address, const absl::Status& status);

  net::EventLoop& loop_;
  const Options& options_;
  Cluster& cluster_;
  Telemetry& telemetry_;
  const checkpoint::Schedule schedule_;
  CheckpointStore store_;
  kube::Feed feed_;
  RequestQueue queue_;
  std::vector<std::pair<std::weak_ptr<Vpa>, Address>> failed_loads_;
  net::Pending retry_loads_;
  int orphan_checks_ = 0;  // under way
  int flush_retries_ = 0;
};

}  // namespace vpa::recommender
