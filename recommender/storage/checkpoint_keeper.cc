#include "recommender/storage/checkpoint_keeper.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "checkpoint/format.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "recommender/storage/checkpoint_object.h"

namespace vpa::recommender {
namespace {

using checkpoint::Need;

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

void MakeDue(Vpa& vpa) {
  for (const auto& history : vpa.workload.histories()) {
    history->notes.save_due = history->unsaved() != model::History::Unsaved::kNothing;
  }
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
      schedule_(options.checkpoint_interval, options.interval),
      store_(options, cluster),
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

CheckpointKeeper::Job CheckpointKeeper::Read(const Address& address,
                                             absl::AnyInvocable<void(bool)> done) {
  return {
      {.path = address.Path(), .timeout = options_.checkpoint_timeout},
      [this, address, done = std::move(done)](const absl::StatusOr<kube::Value>& reply) mutable {
        const bool known = reply.ok() || absl::IsNotFound(reply.status());
        // Gone, or now another VPA's.
        if (known && (!reply.ok() || CheckpointObject::Read(*reply).vpa != address.vpa)) {
          store_.index().Erase(address.ns, address.vpa, address.name);
        }
        if (reply.ok()) store_.Upsert(*reply).IgnoreError();  // the feed reports it
        if (!known) NoteFailure("get", address, reply.status());
        done(known);
      }};
}

void CheckpointKeeper::Load(Vpa& vpa) {
  CheckpointIndex::Records* records = store_.index().Of(vpa.ns, vpa.name);
  if (records == nullptr) return;
  for (CheckpointRecord& record : *records) {
    record.absorbed = false;
    ++vpa.loading;
    LoadOne(vpa.weak_from_this(), {vpa.ns, vpa.name, record.Name(vpa.name)});
  }
}

void CheckpointKeeper::LoadOne(const std::weak_ptr<Vpa>& vpa, const Address& address) {
  queue_.Push(kLoad, [this, vpa, address]() -> std::optional<Job> {
    if (vpa.expired()) return std::nullopt;
    return Read(address, [this, vpa, address](bool known) {
      if (const auto alive = vpa.lock(); alive && known) --alive->loading;
      if (known) return;
      failed_loads_.emplace_back(vpa, address);
      if (retry_loads_.active()) return;
      retry_loads_ = loop_.After(std::min(options_.interval, absl::Seconds(5)), [this] {
        for (const auto& [owner, object] : std::exchange(failed_loads_, {})) LoadOne(owner, object);
      });
    });
  });
}

void CheckpointKeeper::Maintain(Vpa& vpa, int64_t loop) {
  if (schedule_.LoopsUntilDue(vpa.slot, loop) == 0) MakeDue(vpa);
  SaveIfNeeded(vpa);
}

void CheckpointKeeper::SaveIfNeeded(Vpa& vpa) {
  if (!feed_.synced() || vpa.loading > 0 || vpa.past != Vpa::Past::kSettled) return;
  if (options_.shadow) return;
  for (const auto& history : vpa.workload.histories()) {
    const Need need = checkpoint::NeedOf(*history);
    if (need != Need::kNone) Enqueue(vpa, need == Need::kUrgent ? kUrgentSave : kRoutine);
  }
}

void CheckpointKeeper::Enqueue(Vpa& vpa, int priority) {
  if (!vpa.save_queued.Enter(priority)) return;
  // One turn for each container, so that a VPA's saves stay together in the queue.
  const size_t turns = vpa.workload.histories().size();
  for (size_t turn = 0; turn < turns; ++turn) {
    queue_.Push(priority, [this, weak = vpa.weak_from_this(), priority, last = turn + 1 == turns] {
      const std::shared_ptr<Vpa> alive = weak.lock();
      if (alive && last) alive->save_queued.Leave(priority);
      return alive ? SaveNext(*alive, priority) : std::nullopt;
    });
  }
}

std::optional<CheckpointKeeper::Job> CheckpointKeeper::SaveNext(Vpa& vpa, int priority) {
  for (const Need need : {Need::kUrgent, Need::kPeriodic}) {
    if (need == Need::kPeriodic && priority != kRoutine) break;
    for (const auto& history : vpa.workload.histories()) {
      if (checkpoint::NeedOf(*history) != need) continue;
      if (std::optional<Job> job = Save(vpa, *history, /*name_attempt=*/0)) return job;
    }
  }
  return std::nullopt;
}

std::optional<CheckpointKeeper::Job> CheckpointKeeper::Save(Vpa& vpa, model::History& history,
                                                            int name_attempt) {
  const std::string& container = history.name();
  CheckpointRecord* record = nullptr;
  if (CheckpointIndex::Records* records = store_.index().Of(vpa.ns, vpa.name)) {
    for (CheckpointRecord& candidate : *records) {
      if (candidate.container != container || !candidate.readable) continue;
      if (candidate.busy || !candidate.absorbed) return std::nullopt;
      if (record == nullptr || candidate.unusual_name.empty()) record = &candidate;
    }
  }
  for (; record == nullptr; ++name_attempt) {
    const std::string name = checkpoint::ObjectName(vpa.name, container, name_attempt);
    if (store_.index().Find(vpa.ns, vpa.name, name) != nullptr) continue;  // an unreadable one
    record = &store_.Reserve(vpa, container, name);
  }
  record->busy = true;
  Address address = {vpa.ns, vpa.name, record->Name(vpa.name)};
  const checkpoint::Encoded encoded = checkpoint::Encode(history, absl::Now());
  kube::Request request = record->generation == 0
                              ? CreateCheckpoint(vpa.ns, vpa.name, *record, encoded)
                              : PatchCheckpoint(vpa.ns, vpa.name, *record, encoded);
  request.timeout = options_.checkpoint_timeout;
  return Job{std::move(request), [this, weak = vpa.weak_from_this(), address = std::move(address),
                                  container, attempt = checkpoint::NoteSave(history),
                                  name_attempt](const absl::StatusOr<kube::Value>& reply) {
               Saved(weak, address, container, attempt, name_attempt, reply);
             }};
}

// `name_attempt` is the one to use next, should the name turn out to be taken.
void CheckpointKeeper::Saved(const std::weak_ptr<Vpa>& vpa, const Address& address,
                             const std::string& container, checkpoint::Attempt attempt,
                             int name_attempt, const absl::StatusOr<kube::Value>& reply) {
  telemetry_.CountWrite(Telemetry::Write::kCheckpoint, reply.ok());
  const std::shared_ptr<Vpa> alive = vpa.lock();
  if (CheckpointRecord* record = store_.index().Find(address.ns, address.vpa, address.name)) {
    record->busy = false;
    if (reply.ok()) {
      record->generation = kube::ObjectMeta::Of(*reply).Generation();
      record->has_annotations = true;
    } else if (record->generation == 0) {
      store_.index().Erase(address.ns, address.vpa, address.name);
    }
  }
  model::History* const history = alive ? alive->workload.Find(container) : nullptr;
  if (history == nullptr) return;
  if (reply.ok()) return SaveIfNeeded(*alive);  // something may have come up meanwhile

  checkpoint::NoteFailedSave(*history, attempt);
  const bool name_taken = absl::IsAborted(reply.status()) && name_attempt < kMaxNameAttempts;
  if (!name_taken) NoteFailure("write", address, reply.status());
  // Other failures wait for the next loop, unless there will be none.
  const bool retry = name_taken || flush_retries_ > 0;
  if (retry && !name_taken) --flush_retries_;
  if (!retry && !IsOutOfDate(reply.status())) return;
  queue_.Push(kLoad, [this, vpa, address, container, name_attempt, retry] {
    return Read(address, [this, vpa, container, name_attempt, retry](bool /*known*/) {
      if (!retry) return;
      queue_.Push(kUrgentSave, [this, vpa, container, name_attempt] {
        const std::shared_ptr<Vpa> owner = vpa.lock();
        model::History* const again = owner ? owner->workload.Find(container) : nullptr;
        return again != nullptr ? Save(*owner, *again, name_attempt) : std::nullopt;
      });
    });
  });
}

void CheckpointKeeper::Flush(int64_t loop, absl::AnyInvocable<void()> done) {
  // Those whose turn would have come next have gone longest unsaved.
  std::vector<std::pair<int64_t, Vpa*>> order;
  cluster_.ForEachVpa(
      [&](Vpa& vpa) { order.emplace_back(schedule_.LoopsUntilDue(vpa.slot, loop + 1), &vpa); });
  std::ranges::sort(order);
  for (const auto& [wait, vpa] : order) {
    MakeDue(*vpa);
    SaveIfNeeded(*vpa);
  }
  flush_retries_ = kFlushRetries;
  queue_.Flush(std::move(done));
}

void CheckpointKeeper::Expire(const Vpa& vpa, std::string_view container) {
  const CheckpointIndex::Records* records = store_.index().Of(vpa.ns, vpa.name);
  if (records == nullptr) return;
  for (const CheckpointRecord& record : *records) {
    if (record.container == container && record.absorbed) {
      Delete({vpa.ns, vpa.name, record.Name(vpa.name)});
    }
  }
}

void CheckpointKeeper::CollectGarbage(
    absl::FunctionRef<bool(std::string_view, std::string_view)> exists) {
  if (options_.shadow || orphan_checks_ > 0) return;
  store_.index().Sweep([&](std::string_view ns, std::string_view vpa,
                           const CheckpointRecord& record) {
    if (!record.readable || exists(ns, vpa)) return false;
    ++orphan_checks_;
    // Our view of VPAs may lag behind our view of checkpoints.
    queue_.Push(kRoutine, [this,
                           address = Address{std::string(ns), std::string(vpa), record.Name(vpa)}] {
      return Job{{.path = kube::ObjectPath(kVpaApiVersion, kVpaResource, address.ns, address.vpa),
                  .accept = kube::Accept::kMetadata},
                 [this, address](const absl::StatusOr<kube::Value>& reply) {
                   --orphan_checks_;
                   if (absl::IsNotFound(reply.status())) Delete(address);
                 }};
    });
    return false;
  });
}

void CheckpointKeeper::Delete(Address address) {
  if (options_.shadow) return;
  queue_.Push(kRoutine, [this, address = std::move(address)]() -> std::optional<Job> {
    const CheckpointRecord* record = store_.index().Find(address.ns, address.vpa, address.name);
    if (record == nullptr || !record->readable) return std::nullopt;
    const Vpa* vpa = cluster_.FindVpa(address.ns, address.vpa);
    if (vpa != nullptr && (vpa->loading > 0 || vpa->workload.Find(record->container) != nullptr)) {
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
