// Loads, saves and collects checkpoint objects.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "kube/client.h"
#include "kube/feed.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"
#include "recommender/storage/checkpoint_store.h"
#include "recommender/telemetry/telemetry.h"
#include "recommender/vpa_queue.h"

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

  bool HasCheckpoint(const Vpa& vpa) { return store_.index().Of(vpa.ns(), vpa.name()) != nullptr; }

  // Fetches the checkpoints of a VPA that has just become ours. It is not Ready until then.
  void Load(Vpa& vpa);

  // Queues the saves that the VPA's histories need.
  void SaveIfNeeded(Vpa& vpa);
  // Deletes the checkpoint of a container whose history has expired.
  void Expire(const Vpa& vpa, std::string_view container);

  // Deletes the checkpoints of VPAs that `exists` denies and the server confirms to be gone.
  void CollectGarbage(absl::FunctionRef<bool(std::string_view ns, std::string_view vpa)> exists);
  int64_t CountUnreadable();

  // Saves all that is unsaved, most urgent first, with no rate limit.
  void Flush(absl::AnyInvocable<void()> done);

 private:
  using Job = RequestQueue::Job;
  // Identifies an object across the wait for a reply.
  struct Address {
    Address(std::string_view its_ns, std::string_view its_vpa, const CheckpointRecord& record)
        : ns(its_ns), vpa(its_vpa), name(record.Name(its_vpa)) {}

    std::string Path() const;

    std::string ns;
    std::string vpa;
    std::string name;
  };

  // A read or a save of one object, with what must survive the wait for its reply.
  struct Task {
    // What follows a read.
    enum class Then : uint8_t { kNothing, kEndRestore, kSave };

    std::weak_ptr<Vpa> vpa;
    Address address;
    std::string container;
    int name_attempt = 0;  // the one to use next, should the name turn out to be taken
    Then then = Then::kNothing;
  };

  void QueueRead(Task task);
  void OnRead(const Task& task, const absl::StatusOr<kube::Value>& reply);
  void RetryLoads();
  std::optional<Job> Save(Vpa& vpa, std::string_view container, int name_attempt);
  void OnSaved(Task task, const engine::Workload::SaveAttempt& attempt,
               const absl::StatusOr<kube::Value>& reply);
  void DeleteIfOrphaned(const Address& address);
  void Delete(Address address);
  void NoteFailure(std::string_view verb, const Address& address, const absl::Status& status);

  net::EventLoop& loop_;
  const Options& options_;
  Cluster& cluster_;
  Telemetry& telemetry_;
  CheckpointStore store_;
  kube::Feed feed_;
  VpaQueue queue_;
  std::vector<Task> failed_loads_;
  net::Pending retry_loads_;
  int orphan_checks_ = 0;  // under way
  int flush_retries_ = 0;
};

}  // namespace vpa::recommender
