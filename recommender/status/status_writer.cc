#include "recommender/status/status_writer.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "kube/path.h"
#include "recommender/cluster/namespace.h"

namespace vpa::recommender {
namespace {

void UpdateNotes(const Vpa& vpa, const policy::Recommendation& recommendation,
                 QualityMetrics& quality) {
  auto next = recommendation.begin();
  for (const auto& history : vpa.workload.histories()) {
    model::History::Notes& notes = history->notes;
    notes.switched_off = next == recommendation.end() || next->history != history.get();
    model::Usage target = {};
    for (const model::Resource resource : model::kResources) {
      if (notes.switched_off || !next->resources[resource]) continue;
      target[resource] = policy::AmountOf(resource, next->resources[resource]->uncapped_target);
      quality.OnRecommendation(vpa.workload, resource, notes.uncapped_target[resource],
                               target[resource]);
    }
    notes.uncapped_target = target;
    if (!notes.switched_off) ++next;
  }
}

}  // namespace

bool HasPods(const Vpa& vpa) {
  return vpa.target_problem.empty() &&
         std::ranges::any_of(vpa.workload.pods(),
                             [](const model::Pod* pod) { return !AsTracked(pod).gone(); });
}

StatusWriter::StatusWriter(kube::Client& client, const Options& options, Telemetry& telemetry,
                           std::function<bool()> may_write, api::Listener* listener)
    : options_(options),
      telemetry_(telemetry),
      listener_(listener),
      queue_(client, {.rate_limit = options.rate_limit,
                      .workers = options.workers,
                      .may_send = std::move(may_write)}),
      events_(queue_, options, telemetry) {}

void StatusWriter::Update(Vpa& vpa, absl::Time now) {
  if (!vpa.Ready()) return;
  if (vpa.workload.TakeChanged()) Recompute(vpa, now);
  if (!vpa.writing && !vpa.queued.any()) events_.Offer(vpa);
}

void StatusWriter::Recompute(Vpa& vpa, absl::Time now) {
  const Draft draft = Compose(vpa, now);
  UpdateNotes(vpa, draft.recommendation, telemetry_.quality());
  // A shadow's stored status is another recommender's, and so tells nothing of our changes.
  const bool changed = draft.change != Change::kNone || options_.shadow;
  if (listener_ != nullptr && (!std::exchange(vpa.announced, true) || changed)) {
    listener_->Changed({vpa.ns, vpa.name});
  }
  const bool held_back = MustHoldBack(vpa, draft.status);
  events_.Note(vpa, draft.recommendation,
               !held_back && !gaps_.checkpoints && vpa.past == Vpa::Past::kSettled);
  if (draft.change == Change::kNone || options_.shadow) {
    vpa.oom_unpublished = false;
  } else if (held_back) {
    vpa.workload.MarkChanged();
  } else {
    Enqueue(vpa, draft.change);
  }
}

bool StatusWriter::TakeAllFailed() {
  const bool succeeded = std::exchange(any_succeeded_, false);
  return std::exchange(any_failed_, false) && !succeeded;
}

StatusWriter::Draft StatusWriter::Compose(const Vpa& vpa, absl::Time now) const {
  const bool fetching = vpa.past == Vpa::Past::kFetching || vpa.past == Vpa::Past::kOverdue;
  Draft draft = {.recommendation = policy::Recommend(vpa.workload, vpa.settings, options_.policy)};
  draft.status = ComposeStatus(
      draft.recommendation,
      {vpa.generation, HasPods(vpa), vpa.target_problem, fetching, vpa.settings.problems},
      vpa.stored.conditions, now);
  if (vpa.past == Vpa::Past::kFetching || (fetching && MustHoldBack(vpa, draft.status))) {
    draft.conditions_only = true;
    draft.status = vpa.stored;
    SetFetchingHistory(draft.status.conditions, true, now);
  }
  draft.change = Compare(vpa.stored, draft.status, options_.status_tolerance);
  return draft;
}

// A published target is not lowered or removed for want of data that we may simply not have yet.
bool StatusWriter::MustHoldBack(const Vpa& vpa, const VpaStatus& wanted) const {
  const bool lacks_past = gaps_.checkpoints || vpa.past == Vpa::Past::kOverdue;
  if (!gaps_.samples && !lacks_past) return false;
  return std::ranges::any_of(vpa.stored.containers, [&](const VpaStatus::Container& published) {
    const model::History* history = vpa.workload.Find(published.name);
    if (!lacks_past && history != nullptr && !history->empty()) return false;
    const auto next =
        std::ranges::find(wanted.containers, published.name, &VpaStatus::Container::name);
    return next == wanted.containers.end() ||
           std::ranges::any_of(model::kResources, [&](model::Resource resource) {
             return next->values[VpaStatus::kUncappedTarget][resource] <
                    published.values[VpaStatus::kUncappedTarget][resource];
           });
  });
}

void StatusWriter::Enqueue(Vpa& vpa, Change change) {
  const int priority = vpa.oom_unpublished ? 0 : (change == Change::kMore ? 1 : 2);
  if (!vpa.queued.Enter(priority)) return;
  queue_.Push(priority, [this, weak = vpa.weak_from_this(), priority] {
    const std::shared_ptr<Vpa> alive = weak.lock();
    if (alive) alive->queued.Leave(priority);
    return alive ? Write(*alive) : std::nullopt;
  });
}

std::optional<RequestQueue::Job> StatusWriter::Write(Vpa& vpa) {
  vpa.write_again = vpa.writing;
  if (vpa.writing) return std::nullopt;
  Draft draft = Compose(vpa, absl::Now());
  if (draft.change == Change::kNone) return std::nullopt;
  if (!vpa.Ready() || MustHoldBack(vpa, draft.status)) {
    vpa.workload.MarkChanged();
    return std::nullopt;
  }
  vpa.writing = true;
  kube::Request request = {
      .method = "PATCH",
      .path = kube::ObjectPath(kVpaApiVersion, kVpaResource, vpa.ns, vpa.name) + "/status",
      .accept = kube::Accept::kMetadata,
      .content_type = draft.conditions_only ? kube::kMergePatchType : kube::kJsonPatchType,
      .body = draft.conditions_only ? ConditionsPatch(draft.status.conditions)
                                    : StatusPatch(draft.status, draft.recommendation)};
  return RequestQueue::Job{std::move(request),
                           [this, weak = vpa.weak_from_this(), status = std::move(draft.status),
                            for_oom = std::exchange(vpa.oom_unpublished, false)](
                               const absl::StatusOr<kube::Value>& reply) mutable {
                             if (const auto alive = weak.lock())
                               Finish(*alive, std::move(status), for_oom, reply.status());
                           }};
}

void StatusWriter::Finish(Vpa& vpa, VpaStatus written, bool for_oom, const absl::Status& result) {
  vpa.writing = false;
  telemetry_.CountWrite(Telemetry::Write::kStatus, result.ok());
  if (result.ok()) {
    any_succeeded_ = true;
    if (!written.containers.empty() && !std::exchange(vpa.provided, true) &&
        vpa.created != kNever) {
      telemetry_.ObserveFirstRecommendation(absl::Now() - ToTime(vpa.created));
    }
    VLOG(5) << "Wrote the status of VPA " << vpa.ns << "/" << vpa.name;
    // The watch will confirm this, or correct it.
    vpa.stored = std::move(written);
    return vpa.write_again ? Enqueue(vpa, Change::kMore) : events_.Offer(vpa);
  }
  vpa.oom_unpublished |= for_oom;
  vpa.workload.MarkChanged();
  if (absl::IsNotFound(result)) return;  // deleted meanwhile
  // A server that refuses one object still works.
  any_failed_ |= !absl::IsInvalidArgument(result) && !absl::IsAborted(result);
  telemetry_.NoteError(Telemetry::Error::kStatusWrite);
  LOG_EVERY_N_SEC(WARNING, 60) << "Cannot write the status of VPA " << vpa.ns << "/" << vpa.name
                               << ", will retry: " << result.message()
                               << (absl::IsPermissionDenied(result)
                                       ? "; grant patch on verticalpodautoscalers/status"
                                       : "");
}

}  // namespace vpa::recommender
