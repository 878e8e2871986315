#include "recommender/status/event_writer.h"

#include <algorithm>
#include <string>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "base/json.h"
#include "kube/path.h"

namespace vpa::recommender {
namespace {

// A VPA gets one Event of each kind in this many loops.
constexpr int32_t kQuietLoops = 10;
// All VPAs together get this many a loop, or one for every kVpasPerEvent if that is more, and can
// save up a few loops' worth. Guards and moves leave the last kReserve to OOM kills and caps.
constexpr size_t kEventsPerLoop = 5;
constexpr size_t kVpasPerEvent = 200;
constexpr size_t kSavedLoops = 5;
constexpr size_t kReserve = 10;
constexpr size_t kMaxWaiting = 1000;

// In the order of PendingEvents::Kind.
constexpr struct {
  std::string_view type;
  std::string_view reason;
} kLabels[] = {{"Warning", "OOMKillCounted"},
               {"Normal", "TargetCapped"},
               {"Normal", "TargetGuarded"},
               {"Normal", "TargetChanged"}};

std::string Body(const Vpa& vpa, PendingEvents::Kind kind, std::string_view message,
                 absl::Time now) {
  std::string stem(vpa.name().substr(0, 200));
  stem.erase(stem.find_last_not_of(".-") + 1);
  return ToText(
      {{"apiVersion", "v1"},
       {"kind", "Event"},
       {"metadata", {{"name", absl::StrCat(stem, ".", absl::Hex(absl::ToUnixNanos(now)))}}},
       {"involvedObject",
        {{"apiVersion", kVpaApiVersion},
         {"kind", "VerticalPodAutoscaler"},
         {"namespace", vpa.ns()},
         {"name", vpa.name()},
         {"uid", vpa.object().uid.view()}}},
       {"type", kLabels[kind].type},
       {"reason", kLabels[kind].reason},
       {"message", message},
       {"count", 1},
       {"firstTimestamp", now},
       {"lastTimestamp", now},
       {"source", {{"component", "snug"}}}});
}

}  // namespace

void EventWriter::EndLoop(size_t vpas) {
  const size_t per_loop = std::max(kEventsPerLoop, vpas / kVpasPerEvent);
  const size_t full = per_loop * kSavedLoops;
  budget_ = loops_++ == 0 ? full : std::min(budget_ + per_loop, full);
}

void EventWriter::Note(const Vpa& vpa, const engine::Advice& advice, bool trusted) {
  if (!options_.events || options_.shadow) return;
  PendingEvents& pending = states_[&vpa].pending;
  if (trusted) return pending.Note(advice);
  pending = {};
}

bool EventWriter::HasPending(const Vpa& vpa) const {
  const auto state = states_.find(&vpa);
  return state != states_.end() && state->second.pending.HasAny();
}

void EventWriter::Offer(Vpa& vpa) {
  const auto state = states_.find(&vpa);
  if (state == states_.end()) return;
  for (const PendingEvents::Kind kind : PendingEvents::kKinds) {
    if (!state->second.pending.Has(kind) || loops_ < state->second.quiet_until[kind]) continue;
    if (budget_ <= (kind >= PendingEvents::kGuard ? kReserve : 0) ||
        queue_.waiting(kPriority) >= kMaxWaiting)
      return;
    if (queue_.PushOnce(vpa, kPriority, kind, [this, kind](Vpa& own) { return Write(own, kind); }))
      --budget_;
  }
}

std::optional<RequestQueue::Job> EventWriter::Write(Vpa& vpa, PendingEvents::Kind kind) {
  State& state = states_[&vpa];
  // An Event of another kind may have covered it already.
  const std::string message =
      state.pending.Has(kind) ? state.pending.TakeMessage(kind, vpa.workload().Advise()) : "";
  if (message.empty()) {
    ++budget_;
    return std::nullopt;
  }
  state.quiet_until[kind] = loops_ + kQuietLoops;
  return RequestQueue::Job{{.method = "POST",
                            .path = kube::CollectionPath("v1", "events", vpa.ns()),
                            .accept = kube::Accept::kMetadata,
                            .body = Body(vpa, kind, message, clock_.WallTime()),
                            .timeout = absl::Seconds(10),
                            .retry = false},
                           [this](const absl::StatusOr<kube::Value>& reply) {
                             telemetry_.CountWrite(Telemetry::Write::kEvent, reply.ok());
                             if (reply.ok()) return;
                             LOG_EVERY_N_SEC(WARNING, 600)
                                 << "Dropped an Event: " << reply.status().message()
                                 << (absl::IsPermissionDenied(reply.status())
                                         ? "; grant create on events, or pass --events=false"
                                         : "");
                           }};
}

}  // namespace vpa::recommender
