#include "recommender/nodes/autoscaler_feeds.h"

#include <algorithm>

#include "base/status.h"
#include "kube/object_meta.h"

namespace vpa::recommender {
namespace {

using capacity::AutoscalerEvent;

constexpr absl::Duration kReasonLifetime = absl::Hours(1);

}  // namespace

AutoscalerEvents::AutoscalerEvents(kube::Client& client, const SeriesMaker& make)
    : clock_(client.loop().clock()),
      failed_(make.Counter("failed_scale_ups_total", "Failed scale-ups, from Events.")),
      evicted_(make.Counter("evicted_pods_total", "Evictions that the autoscaler tried.")),
      feed_(client, {"v1", "events", "", "source=cluster-autoscaler"}, *this) {}

std::string_view AutoscalerEvents::ReasonFor(const std::string& node) const {
  const auto found = reasons_.find(node);
  return found == reasons_.end() ? "" : found->second.text;
}

void AutoscalerEvents::Expire(absl::Time now) {
  absl::erase_if(reasons_,
                 [&](const auto& one) { return now - one.second.heard > kReasonLifetime; });
}

void AutoscalerEvents::BeginList() {
  for (auto& [uid, seen] : seen_) seen.listed = false;
}

void AutoscalerEvents::EndList() {
  absl::erase_if(seen_, [](const auto& one) { return !one.second.listed; });
  evicted_.Add({});
  for (const char* reason : {"apiCallError", "timeout", "cloudProviderError"}) {
    failed_.Add({{"reason", reason}});
  }
}

absl::Status AutoscalerEvents::Upsert(kube::Value object) {
  const AutoscalerEvent event = AutoscalerEvent::Read(object);
  RETURN_IF_ERROR(object.status());
  if (event.type == AutoscalerEvent::Type::kOther) return absl::OkStatus();
  if (!event.node.empty()) reasons_[event.node] = {event.reason, clock_.WallTime()};
  Seen& seen = seen_[event.uid];
  const auto increase = static_cast<double>(event.count - seen.count);
  seen = {std::max(seen.count, event.count)};
  if (!feed_.synced() || increase <= 0) return absl::OkStatus();
  if (event.type == AutoscalerEvent::Type::kEviction) evicted_.Add({}).Increment(increase);
  if (event.type == AutoscalerEvent::Type::kFailedScaleUp) {
    failed_.Add({{"reason", std::string(event.reason)}}).Increment(increase);
  }
  return absl::OkStatus();
}

absl::Status AutoscalerEvents::Remove(kube::Value object) {
  seen_.erase(kube::ObjectMeta::Of(object).Uid());
  return object.status();
}

AutoscalerStatusFeed::AutoscalerStatusFeed(kube::Client& client)
    : feed_(client, {"v1", "configmaps", "", "metadata.name=cluster-autoscaler-status"}, *this) {}

void AutoscalerStatusFeed::EndList() {
  if (!listed_) status_ = {};
}

absl::Status AutoscalerStatusFeed::Upsert(kube::Value object) {
  listed_ = true;
  kube::ForEachString(object, 2, "data", [&](std::string_view key, std::string_view text) {
    if (key == "status") status_ = capacity::AutoscalerStatus::Parse(text);
  });
  return object.status();
}

absl::Status AutoscalerStatusFeed::Remove(kube::Value /*object*/) {
  status_ = {};
  return absl::OkStatus();
}

}  // namespace vpa::recommender
