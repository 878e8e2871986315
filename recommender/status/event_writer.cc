#include "recommender/status/event_writer.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/json_writer.h"
#include "kube/path.h"

namespace vpa::recommender {
namespace {

// A VPA gets one Event of each kind in this many loops.
constexpr int32_t kQuietLoops = 10;
// All VPAs together get this many a loop, or one for every kVpasPerEvent if that is more, and can
// save up a few loops' worth. Moves leave the last kReserve to OOM kills and caps.
constexpr size_t kEventsPerLoop = 5;
constexpr size_t kVpasPerEvent = 200;
constexpr size_t kSavedLoops = 5;
constexpr size_t kReserve = 10;
constexpr size_t kMaxWaiting = 1000;

// In the order of PendingEvents::Kind.
constexpr struct {
  std::string_view type;
  std::string_view reason;
} kLabels[] = {
    {"Warning", "OOMKillCounted"}, {"Normal", "TargetCapped"}, {"Normal", "TargetChanged"}};

std::string Body(const Vpa& vpa, PendingEvents::Kind kind, std::string_view message,
                 absl::Time now) {
  std::string stem = vpa.name.substr(0, 200);
  stem.erase(stem.find_last_not_of(".-") + 1);
  JsonWriter json;
  json.BeginObject().Key("apiVersion").String("v1").Key("kind").String("Event");
  json.Key("metadata").BeginObject();
  json.Key("name").String(absl::StrCat(stem, ".", absl::Hex(absl::ToUnixNanos(now)))).EndObject();
  json.Key("involvedObject").BeginObject().Key("apiVersion").String(kVpaApiVersion);
  json.Key("kind").String("VerticalPodAutoscaler").Key("namespace").String(vpa.ns);
  json.Key("name").String(vpa.name).Key("uid").String(vpa.uid).EndObject();
  json.Key("type").String(kLabels[kind].type).Key("reason").String(kLabels[kind].reason);
  json.Key("message").String(message).Key("count").Int(1);
  json.Key("firstTimestamp").Time(now).Key("lastTimestamp").Time(now);
  json.Key("source").BeginObject().Key("component").String("snug").EndObject();
  return json.EndObject().Take();
}

}  // namespace

void EventWriter::EndLoop(size_t vpas) {
  const size_t per_loop = std::max(kEventsPerLoop, vpas / kVpasPerEvent);
  const size_t full = per_loop * kSavedLoops;
  budget_ = loops_++ == 0 ? full : std::min(budget_ + per_loop, full);
}

void EventWriter::Note(Vpa& vpa, const policy::Recommendation& recommendation, bool trusted) {
  if (!options_.events || options_.shadow || !trusted) return vpa.pending_events.Forget();
  vpa.pending_events.Note(recommendation);
}

void EventWriter::Offer(Vpa& vpa) {
  for (const PendingEvents::Kind kind : PendingEvents::kKinds) {
    if (!vpa.pending_events.Has(kind) || loops_ < vpa.quiet_until[kind]) continue;
    if (budget_ <= (kind == PendingEvents::kMove ? kReserve : 0) || waiting_ >= kMaxWaiting) return;
    if (!vpa.event_queued.Enter(kind)) continue;
    --budget_;
    ++waiting_;
    queue_.Push(RequestQueue::kPriorities - 1, [this, weak = vpa.weak_from_this(), kind] {
      --waiting_;
      const std::shared_ptr<Vpa> alive = weak.lock();
      return alive ? Write(*alive, kind) : std::nullopt;
    });
  }
}

std::optional<RequestQueue::Job> EventWriter::Write(Vpa& vpa, PendingEvents::Kind kind) {
  vpa.event_queued.Leave(kind);
  // An Event of another kind may have told it already.
  const std::string message =
      vpa.pending_events.Has(kind)
          ? vpa.pending_events.Tell(kind,
                                    policy::Recommend(vpa.workload, vpa.settings, options_.policy))
          : "";
  if (message.empty()) {
    ++budget_;
    return std::nullopt;
  }
  vpa.quiet_until[kind] = loops_ + kQuietLoops;
  return RequestQueue::Job{{.method = "POST",
                            .path = kube::CollectionPath("v1", "events", vpa.ns),
                            .accept = kube::Accept::kMetadata,
                            .body = Body(vpa, kind, message, absl::Now()),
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
