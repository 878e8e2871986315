#include "plan/objects.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kube/object_meta.h"

namespace vpa::plan {
namespace {

using kube::Value;
using model::Amount;
using model::kResourceNames;
using model::kResources;
using model::Resource;
using Role = kube::PodView::Container::Role;

constexpr size_t kMostKills = 100;

int32_t ToCount(double count) { return static_cast<int32_t>(std::clamp(count, 0.0, 1e6)); }

Subject::Container ReadContainer(const kube::PodView::Container& view, int32_t index,
                                 const LimitRange& range) {
  Subject::Container container = {{std::string(view.name), view.role != Role::kMain, index},
                                  recommender::ReadSize(view)};
  ContainerChange& spec = container.spec;
  spec.has_resources = view.resources().present();
  spec.after = spec.before = ReadResources(view.resources());
  for (const Part part : kParts)
    spec.has_part[part] = view.resources().Get(kPartNames[part]).present();
  for (const Resource resource : kResources) {
    const Amount request = spec.before[kRequests][resource];
    const Amount limit = spec.before[kLimits][resource];
    container.size.limit[resource] = limit >= 0 ? limit : range.default_limit[resource];
    const Amount implied = limit >= 0 ? limit : range.default_request[resource];
    container.size.request[resource] = request >= 0 ? request : implied;
  }
  return container;
}

void ReadTemplate(Value pod_template, const LimitRange& range, Subject& subject) {
  const kube::PodView pod = kube::PodView::Read(pod_template);
  std::array<int32_t, 2> counts = {};  // of the two lists
  for (const kube::PodView::Container& view : pod.containers) {
    Subject::Container container =
        ReadContainer(view, counts[view.role == Role::kMain ? 0 : 1]++, range);
    if (view.role != Role::kInit) {
      subject.containers.push_back(std::move(container));
      continue;
    }
    const auto& [request, limit, heap, restarts] = container.size;
    subject.init_guaranteed &= request == limit && std::ranges::min(limit) > 0;
    subject.init_has_resources |= request != model::Usage();
  }
  subject.has_pod_level_resources =
      pod.resources().Get("requests").present() || pod.resources().Get("limits").present();
  subject.scopes.has_deadline = pod.spec.Get("activeDeadlineSeconds").present();
  if (const std::string_view name = pod.spec.Get("priorityClassName").String(); !name.empty()) {
    subject.scopes.priority_class = model::PodSize::KeyOf(name);
  }
  subject.labels = Merge(kube::Labels::Read(pod.meta.value, 0, "labels"), subject.labels);
}

// A number, or a percentage of the replicas. `otherwise` is a share of them.
double ReadCount(Value value, int32_t replicas, double otherwise) {
  if (!value.present()) return replicas * otherwise;
  const std::string json = value.Json();
  std::string_view text = absl::StripPrefix(json, "\"");
  const bool percent = absl::ConsumeSuffix(&text, "%\"");
  int number = 0;
  if (!absl::SimpleAtoi(text, &number)) return 0;
  return percent ? static_cast<double>(replicas) * number / 100 : number;
}

void ReadStrategy(Value spec, Subject& subject) {
  const Value strategy = spec.Get(
      subject.kind == "DaemonSet" || subject.kind == "StatefulSet" ? "updateStrategy" : "strategy");
  const Value rolling = strategy.Get(subject.kind == "Rollout" ? "canary" : "rollingUpdate");
  const bool rolls = subject.kind == "Rollout" ||
                     (subject.kind == "Deployment" && strategy.Get("type").String() != "Recreate");
  const double usual = rolls ? 0.25 : 0;
  subject.on_delete = strategy.Get("type").String() == "OnDelete";
  const bool doubles = strategy.Get("blueGreen").present();
  subject.surge =
      doubles ? subject.replicas
              : ToCount(std::ceil(ReadCount(rolling.Get("maxSurge"), subject.replicas, usual)));
  subject.must_surge = subject.surge > 0 && (doubles || ReadCount(rolling.Get("maxUnavailable"),
                                                                  subject.replicas, usual) < 1);
}

}  // namespace

kube::Labels Merge(const kube::Labels& base, const kube::Labels& over) {
  std::map<std::string_view, std::string_view> all;
  for (const kube::Labels* labels : {&base, &over}) {
    labels->ForEach([&](std::string_view key, std::string_view value) { all[key] = value; });
  }
  return kube::Labels({all.begin(), all.end()});
}

Subject ReadSubject(const WorkloadKind& kind, Value object, const LimitRange& range) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  Subject subject = {std::string(meta.ns), std::string(kind.kind), std::string(meta.name),
                     kube::Labels::Read(meta.value, 0, "labels")};
  subject.object = {subject.ns, std::string(kind.api_version), subject.kind, subject.name};
  if (const auto owner = meta.Controller())
    subject.managed_by = absl::StrCat(owner->kind, "/", owner->name);
  if (const auto service = subject.labels.Find("serving.knative.dev/service"))
    subject.managed_by = absl::StrCat("Knative Service ", *service);

  const Value spec = object.Get("spec");
  const Value count = kind.kind == "DaemonSet" ? object.Get("status").Get("desiredNumberScheduled")
                                               : spec.Get("replicas");
  subject.replicas = count.present() ? ToCount(static_cast<double>(count.Int())) : 1;
  subject.suspended = spec.Get("suspend").Bool();
  ReadStrategy(spec, subject);
  if (const Value reference = spec.Get("workloadRef"); reference.present()) {
    subject.object = {subject.ns, "apps/v1", std::string(reference.Get("kind").String()),
                      std::string(reference.Get("name").String())};
    return subject;
  }
  ReadTemplate(
      (kind.kind == "CronJob" ? spec.Get("jobTemplate").Get("spec") : spec).Get("template"), range,
      subject);
  return subject;
}

void AddPod(const kube::PodView& pod, absl::Time now, Subject& subject) {
  subject.pods += pod.finished() ? 0 : 1;
  subject.pending_pods += pod.pending() ? 1 : 0;
  for (const kube::PodView::Container& view : pod.containers) {
    if (view.role == Role::kInit) continue;
    if (subject.kills.size() < kMostKills) recommender::ReadKills(pod, view, now, subject.kills);
    if (!pod.finished() &&
        std::ranges::none_of(subject.containers, [&](const Subject::Container& own) {
          return own.spec.name == view.name;
        })) {
      subject.containers.push_back(
          {{std::string(view.name)}, recommender::ReadSize(view), /*injected=*/true});
    }
  }
  std::erase_if(subject.kills,
                [&](const auto& report) { return now - report.kill.time > kOldestKill; });
}

void AddLimitRange(Value object, LimitRange& range) {
  const auto lowest = [](auto& held, auto value) {
    if (value > 0) held = held > 0 ? std::min(held, value) : value;
  };
  object.Get("spec").Get("limits").ForEachElement([&](Value item) {
    const bool of_pod = item.Get("type").String() == "Pod";
    if (!of_pod && item.Get("type").String() != "Container") return;
    for (const Resource r : kResources) {
      const auto amount = [&](std::string_view key) { return ReadAmounts(item.Get(key))[r]; };
      Amount& min = (of_pod ? range.pod_min : range.min)[r];
      min = std::max(min, amount("min"));
      lowest((of_pod ? range.pod_max : range.max)[r], amount("max"));
      lowest(range.default_limit[r], amount("default"));
      lowest(range.default_request[r], amount("defaultRequest"));
      const Value ratio = item.Get("maxLimitRequestRatio").Get(kResourceNames[r]);
      if (ratio.present())
        lowest(range.max_ratio[r], static_cast<double>(ratio.ToQuantity().Milli()) / 1000);
    }
  });
}

}  // namespace vpa::plan
