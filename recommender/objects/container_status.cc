#include "recommender/objects/container_status.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "recommender/objects/heap.h"
#include "recommender/objects/resource_list.h"

namespace vpa::recommender {
namespace {

using kube::Field;
using kube::PodView;
using kube::Value;
using model::kMemory;

// A run this short may have had no sample.
constexpr absl::Duration kStartUp = absl::Minutes(2);
// A run this long shows that the container can start.
constexpr absl::Duration kSettled = absl::Hours(1);

// Container runtimes write 1970 for a time that they do not know.
std::optional<absl::Time> KnownTime(Value value) {
  const std::optional<absl::Time> time = value.Time();
  return time > absl::UnixEpoch() ? time : std::nullopt;
}

// A limit too small for the runtime to start the container in, as runc and crun word it.
bool FailedToStartForMemory(Value terminated) {
  const std::string_view reason = terminated.Get(3, "reason").String();
  if (reason != "StartError" && reason != "ContainerCannotRun") return false;
  const std::string_view message = terminated.Get(4, "message").String();
  return absl::StrContainsIgnoreCase(message, "OOM-killed") ||
         absl::StrContainsIgnoreCase(message, "memory limit");
}

// The kill that a ContainerState shows, if any. `run` counts the container's runs from 0.
std::optional<ReportedKill> ReadKill(Value state, int64_t run, absl::Time now) {
  const Value terminated = state.Get(3, "terminated");
  const bool never_ran = FailedToStartForMemory(terminated);
  if (!never_ran && terminated.Get(3, "reason").String() != "OOMKilled") return std::nullopt;
  const std::optional<absl::Time> start = KnownTime(terminated.Get(5, "startedAt"));
  const std::optional<absl::Time> end = KnownTime(terminated.Get(6, "finishedAt"));
  ReportedKill report = {.kill = {.time = end.value_or(now),
                                  .id = end ? model::KillId(*end) : model::UndatedKillId(run)}};
  if (start && start <= end) report.ran_for = *end - *start;
  if (never_ran) report.ran_for = absl::ZeroDuration();
  return report;
}

// Those with no request share evenly what the others leave of the pod's.
model::Amount ShareOfPodRequest(const PodView& pod) {
  model::Amount left = Resources::Read(pod.resources()).requests[kMemory];
  int64_t sharers = 0;
  for (const PodView::Container& container : pod.containers) {
    if (container.role == PodView::Container::Role::kInit) continue;
    const model::Amount request = Resources::Read(container.resources_in_force()).requests[kMemory];
    left = std::max<model::Amount>(left - request, 0);
    sharers += request == 0 ? 1 : 0;
  }
  return left / std::max<int64_t>(sharers, 1);
}

}  // namespace

Resources Resources::Read(Value requirements) {
  Resources resources;
  requirements.ForEachField([&](const Field& field) {
    if (field.Is(1, "limits")) ReadResourceList(field, resources.limits);
    if (field.Is(2, "requests")) ReadResourceList(field, resources.requests);
  });
  for (model::Usage* amounts : {&resources.requests, &resources.limits}) {
    for (model::Amount& amount : *amounts)
      amount = std::clamp<model::Amount>(amount, 0, model::kMaxAmount);
  }
  return resources;
}

model::Size ReadSize(const PodView::Container& container) {
  const auto [requests, limits] = Resources::Read(container.resources_in_force());
  model::Size size = {requests, limits, ReadHeap(container.spec)};
  container.spec.ForEachField([&](const Field& field) {
    if (!field.Is(23, "resizePolicy")) return;
    for (const model::Resource resource : model::kResources) {
      size.restarts[resource] |=
          field.Get(1, "resourceName").String() == model::kResourceNames[resource] &&
          field.Get(2, "restartPolicy").String() == "RestartContainer";
    }
  });
  return size;
}

void ReadKills(const PodView& pod, const PodView::Container& container, absl::Time now,
               std::vector<ReportedKill>& kills) {
  Value state;
  Value last_state;
  int64_t restarts = 0;
  container.status.ForEachField([&](const Field& field) {
    if (field.Is(2, "state")) state = field;
    if (field.Is(3, "lastState")) last_state = field;
    if (field.Is(5, "restartCount")) restarts = std::max<int64_t>(field.Int(), 0);
  });
  for (const bool in_last_state : {true, false}) {
    const bool restarted = in_last_state && !state.Get(1, "waiting").present();
    std::optional<ReportedKill> report =
        ReadKill(in_last_state ? last_state : state, restarts - (restarted ? 1 : 0), now);
    if (!report) continue;
    report->container = container.name;
    model::OomKill& kill = report->kill;
    const MemorySize size =
        MemorySize::Of(ReadSize(container), Resources::Read(pod.resources()).limits[kMemory]);
    kill.memory_bytes = size.request;
    kill.limit_bytes = size.limit;
    if (size.request == 0) kill.pod_share_bytes = ShareOfPodRequest(pod);
    // While a resize has not landed, the status still has the size from before it.
    kill.answered = Resources::Read(container.resources()).requests[kMemory] == size.request &&
                    pod.MemoryResizedSince(container.name, kill.time);
    if (report->ran_for) kill.at_start = report->ran_for < kStartUp;
    // After a resize in place the size may not be real, and so must not be doubled again.
    const absl::Time running_since =
        KnownTime(state.Get(2, "running").Get(1, "startedAt")).value_or(now);
    if (now - running_since > kSettled ||
        pod.MemoryResizedSince(container.name, absl::InfinitePast()))
      kill.at_start = false;
    kills.push_back(*std::move(report));
  }
}

}  // namespace vpa::recommender
