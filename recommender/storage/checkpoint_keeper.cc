#include "recommender/storage/checkpoint_keeper.h"

#include <algorithm>
#include <functional>

#include "absl/log/log.h"
#include "checkpoint/format.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "recommender/storage/checkpoint_object.h"

namespace vpa::recommender {
namespace {

using SaveNeed = engine::Workload::SaveNeed;

enum Priority : uint8_t { kLoad, kUrgentSave, kRoutine };

// Routine saves and deletions get this share of the requests, however many urgent ones wait.
constexpr int kFairShare = 8;
constexpr int kMaxNameAttempts = 8;
// Failed saves that a shutdown tries again.
constexpr int kFlushRetries = 100;

// Someone else has written, deleted or created the object.
bool IsOutOfDate(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsInvalidArgument(status) || absl::IsNotFound(status);
}

checkpoint::PolicyNote NoteOf(const engine::Workload& workload) {
  const policy::Options defaults;
  return {std::string(workload.policy() == defaults.kind ? "" : NameOf(workload.policy())),
          std::string(workload.risk() == defaults.risk ? "" : NameOf(workload.risk()))};
}

// The name of the container with that hash, if it still needs saving; else empty.
std::string_view StillUnsaved(const engine::Workload& workload, uint64_t container) {
  for (const auto& history : workload.histories()) {
    if (model::StableHash(history->name()) != container) continue;
    if (workload.NeedOf(*history) != SaveNeed::kNone) return history->name();
  }
  return "";
}

}  // namespace

std::string CheckpointKeeper::Address::Path() const {
  return kube::ObjectPath(kVpaApiVersion, kCheckpointResource, ns, name);
}

CheckpointKeeper::CheckpointKeeper(kube::Client& client, const Options& options, Cluster& cluster,
                                   Telemetry& telemetry, std::function<bool()> may_write)
    : loop_(client.loop()),
      options_(options),
      cluster_(cluster),
      telemetry_(telemetry),
      store_(loop_.clock(), options, cluster),
      feed_(client,
            {.api_version = std::string(kVpaApiVersion),
             .resource = std::string(kCheckpointResource),
             .ns = options.ns,
             .accept = kube::Accept::kJson},
            store_),
      queue_(client, {.rate_limit = options.rate_limit,
                      .workers = options.workers,
                      .fair_share = kFairShare,
                      // A shadow queues only reads.
                      .may_send = options.shadow ? nullptr : std::move(may_write)}) {}

void CheckpointKeeper::Load(Vpa& vpa) {
  CheckpointIndex::Records* records = store_.index().Of(vpa.ns(), vpa.name());
  if (records == nullptr) return;
  for (CheckpointRecord& record : *records) {
    record.absorbed = false;
    vpa.BeginRestore();
    QueueRead({.vpa = vpa.weak_from_this(),
               .address = {vpa.ns(), vpa.name(), record},
               .then = Task::Then::kEndRestore});
  }
}

void CheckpointKeeper::QueueRead(Task task) {
  queue_.Push(kLoad, [this, task = std::move(task)]() -> std::optional<Job> {
    if (task.vpa.expired()) return std::nullopt;
    return Job{{.path = task.address.Path(), .timeout = options_.checkpoint_timeout},
               std::bind_front(&CheckpointKeeper::OnRead, this, task)};
  });
}

void CheckpointKeeper::OnRead(const Task& task, const absl::StatusOr<kube::Value>& reply) {
  const Address& address = task.address;
  const bool known = reply.ok() || absl::IsNotFound(reply.status());
  // Gone, or now another VPA's.
  if (known && (!reply.ok() || CheckpointObject::Read(*reply).vpa != address.vpa)) {
    store_.index().Erase(address.ns, address.vpa, address.name);
  }
  if (reply.ok()) store_.Upsert(*reply).IgnoreError();  // the feed reports it
  if (!known) NoteFailure("get", address, reply.status());

  const std::shared_ptr<Vpa> vpa = task.vpa.lock();
  if (!vpa || task.then == Task::Then::kNothing) return;
  if (task.then == Task::Then::kSave) {
    queue_.PushOnce(
        *vpa, kUrgentSave, absl::HashOf(task.container, task.name_attempt),
        [this, task](Vpa& own) { return Save(own, task.container, task.name_attempt); });
  } else if (known) {
    vpa->EndRestore();
  } else {
    failed_loads_.push_back(task);
    if (retry_loads_.active()) return;
    retry_loads_ =
        loop_.After(std::min(options_.interval, absl::Seconds(5)), [this] { RetryLoads(); });
  }
}

void CheckpointKeeper::RetryLoads() {
  for (Task& task : std::exchange(failed_loads_, {})) QueueRead(std::move(task));
}

void CheckpointKeeper::SaveIfNeeded(Vpa& vpa) {
  if (!feed_.synced() || options_.shadow || vpa.restoring() || vpa.seeding() != Vpa::Seeding::kDone)
    return;
  for (const auto& history : vpa.workload().histories()) {
    const SaveNeed need = vpa.workload().NeedOf(*history);
    if (need == SaveNeed::kNone) continue;
    // The hash is smaller than the name, and a backlog holds one for each container.
    const uint64_t container = model::StableHash(history->name());
    queue_.PushOnce(vpa, need == SaveNeed::kUrgent ? kUrgentSave : kRoutine, container,
                    [this, container](Vpa& own) {
                      return Save(own, StillUnsaved(own.workload(), container), 0);
                    });
  }
}

std::optional<CheckpointKeeper::Job> CheckpointKeeper::Save(Vpa& vpa, std::string_view container,
                                                            int name_attempt) {
  const model::History* const history = vpa.workload().Find(container);
  if (history == nullptr) return std::nullopt;
  CheckpointRecord* record = nullptr;
  if (CheckpointIndex::Records* records = store_.index().Of(vpa.ns(), vpa.name())) {
    for (CheckpointRecord& candidate : *records) {
      if (candidate.container != container || !candidate.readable) continue;
      if (candidate.busy || !candidate.absorbed) return std::nullopt;
      if (record == nullptr || candidate.unusual_name.empty()) record = &candidate;
    }
  }
  for (; record == nullptr; ++name_attempt) {
    const std::string name = checkpoint::ObjectName(vpa.name(), container, name_attempt);
    if (store_.index().Find(vpa.ns(), vpa.name(), name) != nullptr) continue;  // an unreadable one
    record = &store_.Reserve(vpa, container, name);
  }
  record->busy = true;
  Task task = {
      vpa.weak_from_this(), {vpa.ns(), vpa.name(), *record}, history->name(), name_attempt};
  const checkpoint::Encoded encoded =
      checkpoint::Encode(*history, loop_.clock().WallTime(), NoteOf(vpa.workload()));
  kube::Request request = record->generation == 0
                              ? CreateCheckpoint(vpa.ns(), vpa.name(), *record, encoded)
                              : PatchCheckpoint(vpa.ns(), vpa.name(), *record, encoded);
  request.timeout = options_.checkpoint_timeout;
  return Job{std::move(request), std::bind_front(&CheckpointKeeper::OnSaved, this, std::move(task),
                                                 vpa.workload().BeginSave(*history))};
}

void CheckpointKeeper::OnSaved(Task task, const engine::Workload::SaveAttempt& attempt,
                               const absl::StatusOr<kube::Value>& reply) {
  telemetry_.CountWrite(Telemetry::Write::kCheckpoint, reply.ok());
  const Address& address = task.address;
  bool echoed = false;
  if (CheckpointRecord* record = store_.index().Find(address.ns, address.vpa, address.name)) {
    record->busy = false;
    echoed = std::exchange(record->echoed, false);
    if (reply.ok()) {
      record->generation = kube::ObjectMeta::Of(*reply).Generation();
      record->has_annotations = true;
    } else if (record->generation == 0) {
      store_.index().Erase(address.ns, address.vpa, address.name);
    }
  }
  const std::shared_ptr<Vpa> vpa = task.vpa.lock();
  const model::History* const history = vpa ? vpa->workload().Find(task.container) : nullptr;
  if (history == nullptr) return;
  if (reply.ok()) return SaveIfNeeded(*vpa);  // something may have come up meanwhile

  vpa->workload().SaveFailed(*history, attempt);
  const bool name_taken = absl::IsAborted(reply.status()) && task.name_attempt < kMaxNameAttempts;
  if (!name_taken) NoteFailure("write", address, reply.status());
  // Other failures wait for the next loop, unless there will be none.
  const bool retry = name_taken || flush_retries_ > 0;
  if (retry && !name_taken) --flush_retries_;
  if (retry) task.then = Task::Then::kSave;
  if (retry || echoed || IsOutOfDate(reply.status())) QueueRead(std::move(task));
}

void CheckpointKeeper::Flush(absl::AnyInvocable<void()> done) {
  // Those whose turn would have come next have gone longest unsaved.
  std::vector<std::pair<uint32_t, Vpa*>> order;
  cluster_.ForEachVpa(
      [&](Vpa& vpa) { order.emplace_back(vpa.workload().ticks_until_save(), &vpa); });
  std::ranges::sort(order);
  for (const auto& [wait, vpa] : order) {
    vpa->workload().MakeSavesDue();
    SaveIfNeeded(*vpa);
  }
  flush_retries_ = kFlushRetries;
  queue_.Flush(std::move(done));
}

void CheckpointKeeper::Expire(const Vpa& vpa, std::string_view container) {
  const CheckpointIndex::Records* records = store_.index().Of(vpa.ns(), vpa.name());
  if (records == nullptr) return;
  for (const CheckpointRecord& record : *records) {
    if (record.container == container && record.absorbed) {
      Delete({vpa.ns(), vpa.name(), record});
    }
  }
}

void CheckpointKeeper::CollectGarbage(
    absl::FunctionRef<bool(std::string_view, std::string_view)> exists) {
  if (options_.shadow || orphan_checks_ > 0) return;
  store_.index().Sweep(
      [&](std::string_view ns, std::string_view vpa, const CheckpointRecord& record) {
        if (record.readable && !exists(ns, vpa)) DeleteIfOrphaned({ns, vpa, record});
        return false;
      });
}

// Our view of VPAs may lag behind our view of checkpoints, so the server is asked.
void CheckpointKeeper::DeleteIfOrphaned(const Address& address) {
  ++orphan_checks_;
  const auto answered = [this, address](const absl::StatusOr<kube::Value>& reply) {
    --orphan_checks_;
    if (absl::IsNotFound(reply.status())) return Delete(address);
    if (!reply.ok()) NoteFailure("look up the VPA of", address, reply.status());
  };
  queue_.Push(kRoutine, [answered, path = kube::ObjectPath(kVpaApiVersion, kVpaResource, address.ns,
                                                           address.vpa)] {
    return Job{{.path = path, .accept = kube::Accept::kMetadata}, answered};
  });
}

void CheckpointKeeper::Delete(Address address) {
  if (options_.shadow) return;
  queue_.Push(kRoutine, [this, address = std::move(address)]() -> std::optional<Job> {
    const CheckpointRecord* record = store_.index().Find(address.ns, address.vpa, address.name);
    if (record == nullptr || !record->readable) return std::nullopt;
    const Vpa* vpa = cluster_.FindVpa(address.ns, address.vpa);
    if (vpa != nullptr &&
        (vpa->restoring() || vpa->workload().Find(record->container) != nullptr)) {
      return std::nullopt;  // wanted again
    }
    return Job{{.method = "DELETE", .path = address.Path(), .timeout = options_.checkpoint_timeout},
               [this, address](const absl::StatusOr<kube::Value>& reply) {
                 if (absl::IsNotFound(reply.status())) return;
                 telemetry_.CountWrite(Telemetry::Write::kCheckpoint, reply.ok());
                 if (!reply.ok()) return NoteFailure("delete", address, reply.status());
                 VLOG(2) << "Deleted unused checkpoint " << address.ns << "/" << address.name;
               }};
  });
}

int64_t CheckpointKeeper::CountUnreadable() {
  int64_t count = 0;
  if (!store_.ever_unreadable()) return count;
  store_.index().Sweep([&](std::string_view, std::string_view, const CheckpointRecord& record) {
    count += record.readable ? 0 : 1;
    return false;
  });
  return count;
}

void CheckpointKeeper::NoteFailure(std::string_view verb, const Address& address,
                                   const absl::Status& status) {
  telemetry_.NoteError(Telemetry::Error::kCheckpoint);
  std::string_view fix;
  if (absl::IsInvalidArgument(status)) fix = "; does another recommender write it too?";
  if (absl::IsPermissionDenied(status)) {
    fix = "; grant get, create, patch and delete on verticalpodautoscalercheckpoints";
  }
  LOG_EVERY_N_SEC(WARNING, 60) << "Cannot " << verb << " checkpoint " << address.ns << "/"
                               << address.name << ", will retry: " << status.message() << fix;
}

}  // namespace vpa::recommender
