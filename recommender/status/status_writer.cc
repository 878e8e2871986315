#include "recommender/status/status_writer.h"

#include <algorithm>

#include "absl/log/log.h"
#include "kube/path.h"
#include "recommender/cluster/namespace.h"

namespace vpa::recommender {
namespace {

api::Name ApiNameOf(const Vpa& vpa) { return {std::string(vpa.ns()), std::string(vpa.name())}; }

}  // namespace

StatusWriter::StatusWriter(kube::Client& client, const Options& options, Telemetry& telemetry,
                           std::function<bool()> may_write, api::Listener* listener)
    : clock_(client.loop().clock()),
      options_(options),
      telemetry_(telemetry),
      listener_(listener),
      queue_(client, {.rate_limit = options.rate_limit,
                      .workers = options.workers,
                      .may_send = std::move(may_write)}),
      events_(clock_, queue_, options, telemetry),
      subresource_(client) {}

void StatusWriter::Update(Vpa& vpa) {
  if (!vpa.Ready()) return;
  const bool first = !vpa.workload().has_advised();
  if (const auto advice = vpa.workload().UpdateAdvice()) Consider(vpa, *advice, first);
  if (events_.HasPending(vpa) && !HasWritePending(vpa)) events_.Offer(vpa);
}

void StatusWriter::Forget(const Vpa& vpa) {
  unpublished_kills_.erase(&vpa);
  in_flight_.erase(&vpa);
  not_found_.erase(&vpa);
  events_.Forget(vpa);
  if (listener_ != nullptr) listener_->Removed(ApiNameOf(vpa));
}

bool StatusWriter::HasWritePending(const Vpa& vpa) const {
  const auto queued = [&](int priority) { return queue_.Has(vpa, priority, /*tag=*/0); };
  return in_flight_.contains(&vpa) || queued(kAfterKill) || queued(kTargets) || queued(kBounds);
}

void StatusWriter::Consider(Vpa& vpa, const engine::Advice& advice, bool first) {
  const Draft draft = Compose(vpa, advice);
  // A shadow's stored status is another recommender's, and so tells nothing of our changes.
  if (listener_ != nullptr && (first || draft.change != Change::kNone || options_.shadow)) {
    listener_->Changed(ApiNameOf(vpa));
  }
  const bool held_back = MustHoldBack(vpa, draft.status);
  events_.Note(vpa, advice,
               !held_back && !gaps_.checkpoints && vpa.seeding() == Vpa::Seeding::kDone);
  if (draft.change == Change::kNone || options_.shadow) {
    unpublished_kills_.erase(&vpa);
  } else if (held_back) {
    vpa.workload().MarkChanged();
  } else {
    Enqueue(vpa, draft.change);
  }
}

bool StatusWriter::EndLoop() {
  // Once the type gains the subresource, the server drops a status that is sent to the object.
  if (!subresource_.served()) subresource_.Check();
  const bool succeeded = std::exchange(any_succeeded_, false);
  return std::exchange(any_failed_, false) && !succeeded;
}

StatusWriter::Draft StatusWriter::Compose(const Vpa& vpa, const engine::Advice& advice) const {
  const bool fetching =
      vpa.seeding() == Vpa::Seeding::kFetching || vpa.seeding() == Vpa::Seeding::kOverdue;
  const StatusFacts facts = {vpa.object().generation, HasPods(vpa), vpa.target_problem(), fetching,
                             vpa.workload().settings().policy.problems};
  const absl::Time now = clock_.WallTime();
  Draft draft = {ComposeStatus(advice, facts, vpa.object().status, now)};
  if (vpa.seeding() == Vpa::Seeding::kFetching || (fetching && MustHoldBack(vpa, draft.status))) {
    draft.conditions_only = true;
    draft.status = vpa.object().status;
    SetFetchingHistory(draft.status.conditions, true, now);
  }
  // With no subresource our own writes raise the generation, which so must not call for another.
  const int64_t generation = draft.status.observed_generation;
  if (!subresource_.served())
    draft.status.observed_generation = vpa.object().status.observed_generation;
  draft.change = Compare(vpa.object().status, draft.status, options_.status_tolerance);
  draft.status.observed_generation = generation + (subresource_.served() ? 0 : 1);
  return draft;
}

// A published target is not lowered or removed for want of data that we may simply not have yet.
bool StatusWriter::MustHoldBack(const Vpa& vpa, const VpaStatus& wanted) const {
  const bool lacks_past = gaps_.checkpoints || vpa.seeding() == Vpa::Seeding::kOverdue;
  if (!gaps_.samples && !lacks_past) return false;
  return std::ranges::any_of(
      vpa.object().status.containers, [&](const VpaStatus::Container& published) {
        const model::History* history = vpa.workload().Find(published.name);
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
  const Priority usual = change == Change::kMore ? kTargets : kBounds;
  queue_.PushOnce(vpa, unpublished_kills_.contains(&vpa) ? kAfterKill : usual, /*tag=*/0,
                  [this](Vpa& own) { return Write(own); });
}

std::optional<RequestQueue::Job> StatusWriter::Write(Vpa& vpa) {
  if (const auto earlier = in_flight_.find(&vpa); earlier != in_flight_.end()) {
    earlier->second = true;
    return std::nullopt;
  }
  const engine::Advice advice = vpa.workload().Advise();
  Draft draft = Compose(vpa, advice);
  if (draft.change == Change::kNone) return std::nullopt;
  if (!vpa.Ready() || MustHoldBack(vpa, draft.status)) {
    vpa.workload().MarkChanged();
    return std::nullopt;
  }
  in_flight_[&vpa] = false;
  kube::Request request = {
      .method = "PATCH",
      .path = kube::ObjectPath(kVpaApiVersion, kVpaResource, vpa.ns(), vpa.name()) +
              (subresource_.served() ? "/status" : ""),
      .accept = kube::Accept::kMetadata,
      .content_type = draft.conditions_only ? kube::kMergePatchType : kube::kJsonPatchType,
      .body = draft.conditions_only ? ConditionsPatch(draft.status.conditions)
                                    : StatusPatch(draft.status, advice)};
  const bool first = !vpa.provided() && !draft.status.containers.empty();
  Attempt attempt = {std::move(draft.status), unpublished_kills_.erase(&vpa) > 0, first,
                     vpa.times_seen()};
  return RequestQueue::Job{std::move(request),
                           [this, weak = vpa.weak_from_this(), attempt = std::move(attempt)](
                               const absl::StatusOr<kube::Value>& reply) mutable {
                             if (const auto alive = weak.lock())
                               Finish(*alive, std::move(attempt), reply.status());
                           }};
}

void StatusWriter::Finish(Vpa& vpa, Attempt attempt, const absl::Status& result) {
  const bool write_again = in_flight_.extract(&vpa).mapped();
  telemetry_.CountWrite(Telemetry::Write::kStatus, result.ok());
  if (result.ok()) {
    any_succeeded_ = ever_succeeded_ = true;
    not_found_.erase(&vpa);
    VLOG(5) << "Wrote the status of VPA " << vpa.ns() << "/" << vpa.name();
    // The watch will confirm this, or correct it. But a status that the server drops changes
    // nothing, so one that was sent to the object counts only once the watch has shown it.
    if (!subresource_.served()) return vpa.workload().MarkChanged();
    // What the watch has shown meanwhile may be newer than this write. If not, its echo is to come.
    if (vpa.times_seen() == attempt.times_seen) vpa.SetStatus(std::move(attempt.status));
    if (attempt.first_recommendation && vpa.object().created != kNever) {
      telemetry_.ObserveFirstRecommendation(clock_.WallTime() - ToTime(vpa.object().created));
    }
    return write_again ? Enqueue(vpa, Change::kMore) : events_.Offer(vpa);
  }
  if (attempt.after_kill) NoteKill(vpa);
  vpa.workload().MarkChanged();
  // The role that goes with such a CRD has no rule for the subresource.
  if (absl::IsNotFound(result) || absl::IsPermissionDenied(result)) subresource_.Check();
  // If it was deleted, there is no second write.
  if (absl::IsNotFound(result) && not_found_.insert(&vpa).second) return;
  // A server that refuses one object still works, provided that it has ever taken one.
  any_failed_ |= !ever_succeeded_ || !(absl::IsInvalidArgument(result) || absl::IsAborted(result));
  telemetry_.NoteError(Telemetry::Error::kStatusWrite);
  std::string_view fix;
  if (absl::IsPermissionDenied(result)) {
    fix = subresource_.served() ? "; grant patch on verticalpodautoscalers/status"
                                : "; apply VPA CRDs that have the status subresource, or grant "
                                  "patch on verticalpodautoscalers";
  }
  LOG_EVERY_N_SEC(WARNING, 60) << "Cannot write the status of VPA " << vpa.ns() << "/" << vpa.name()
                               << ", will retry: " << result.message() << fix;
}

}  // namespace vpa::recommender
