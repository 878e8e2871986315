#include "capacity/pod.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/duration.h"

namespace vpa::capacity {
namespace {

using kube::Field;
using kube::Value;

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr int64_t kUsualGraceSeconds = 30;
constexpr int64_t kLongestGraceSeconds = int64_t{1} << 31;

// Volume sources, by protobuf number and name, that any node can mount.
constexpr std::pair<int, std::string_view> kPortableVolumes[] = {
    {1, "hostPath"},     {2, "emptyDir"},   {5, "gitRepo"},    {6, "secret"}, {7, "nfs"},
    {16, "downwardAPI"}, {19, "configMap"}, {26, "projected"}, {30, "image"}};

void ReadPorts(Value container, Pod& pod) {
  container.ForEachField([&](const Field& field) {
    if (!field.Is(6, "ports") || field.Get(2, "hostPort").Int() <= 0) return;
    const std::string_view protocol = field.Get(4, "protocol").String();
    const std::string_view ip = field.Get(5, "hostIP").String();
    pod.ports.push_back({field.Get(2, "hostPort").Int(),
                         std::string(protocol.empty() ? "TCP" : protocol),
                         std::string(ip == "0.0.0.0" ? "" : ip)});
  });
}

void ReadVolume(Value volume, std::string_view may_lose, Pod& pod) {
  const std::string_view name = volume.Get(1, "name").String();
  // JSON has the source inline.
  const Value nested = volume.Get(2, "volumeSource");
  (nested.present() ? nested : volume).ForEachField([&](const Field& source) {
    if (source.Is("name")) return;
    if (source.Is(1, "hostPath") ||
        (source.Is(2, "emptyDir") && source.Get(1, "medium").String() != "Memory")) {
      bool listed = false;
      for (const std::string_view safe : absl::StrSplit(may_lose, ',')) {
        listed |= absl::StripAsciiWhitespace(safe) == name;
      }
      if (!listed) pod.local_volume = name;
    }
    const auto is = [&](const auto& kind) { return source.Is(kind.first, kind.second); };
    if (source.Is(10, "persistentVolumeClaim")) {
      pod.claims.emplace_back(source.Get(1, "claimName").String());
    } else if (source.Is(29, "ephemeral")) {
      // The next pod gets a volume of its own, which is taken to be bound as this one is.
      pod.claims.push_back(absl::StrCat(pod.name, "-", name));
    } else if (source.Is(28, "csi")) {
      pod.drivers.emplace_back(source.Get(1, "driver").String());
    } else if (std::ranges::none_of(kPortableVolumes, is)) {
      pod.unmodelled = absl::StrCat("the storage of volume ", name);
    }
  });
}

template <typename Rule>
void AddRule(absl::StatusOr<Rule> rule, std::string_view what, std::vector<Rule>& rules, Pod& pod) {
  if (rule.ok()) return rules.push_back(*std::move(rule));
  pod.unmodelled = absl::StrCat(what, " that cannot be read (", rule.status().message(), ")");
}

void ReadTerms(Value affinity, bool anti, Pod& pod) {
  affinity.ForEachField([&](const Field& field) {
    if (field.Is(1, kRequired)) {
      AddRule(PodTerm::Read(field, pod.ns, pod.labels, anti), "a pod affinity term", pod.terms,
              pod);
    } else {
      pod.prefers_spread |= anti;
    }
  });
}

// `value` is "true", or for how long after its start.
absl::Time UndisturbedUntil(std::string_view value, Value status) {
  if (value == "true") return absl::InfiniteFuture();
  const absl::StatusOr<absl::Duration> duration = ParseGoDuration(value);
  if (!duration.ok() || *duration <= absl::ZeroDuration()) return absl::InfinitePast();
  return status.Get(7, "startTime").Time().value_or(absl::InfiniteFuture()) + *duration;
}

void ReadSpecField(const Field& field, std::string_view volumes_to_lose, Pod& pod) {
  if (field.Is(10, "nodeName")) {
    pod.node = field.String();
  } else if (field.Is(25, "priority")) {
    pod.priority = field.Int();
  } else if (field.Is(1, "volumes")) {
    ReadVolume(field, volumes_to_lose, pod);
  } else if (field.Is(18, "affinity")) {
    ReadTerms(field.Get(2, "podAffinity"), /*anti=*/false, pod);
    ReadTerms(field.Get(3, "podAntiAffinity"), /*anti=*/true, pod);
  } else if (field.Is(33, "topologySpreadConstraints")) {
    if (field.Get(3, "whenUnsatisfiable").String() == "ScheduleAnyway") {
      pod.prefers_spread = true;
    } else {
      AddRule(Spread::Read(field, pod.ns, pod.labels), "a topology spread", pod.spreads, pod);
    }
  } else if (field.Is(39, "resourceClaims")) {
    pod.unmodelled = "resourceClaims";
  } else if (field.Is(43, "schedulingGroup")) {
    pod.unmodelled = "schedulingGroup";
  } else if (field.Is(19, "schedulerName")) {
    const std::string_view name = field.String();
    if (!name.empty() && name != "default-scheduler") {
      pod.unmodelled = absl::StrCat("schedulerName ", name);
    }
  }
}

}  // namespace

Demand Demand::Read(const kube::PodView& pod) {
  Demand demand = {.overhead = Resources::Read(pod.spec, 32, "overhead")};
  const bool infeasible = pod.ReasonOf("PodResizePending", "True") == "Infeasible";
  for (const kube::PodView::Container& container : pod.containers) {
    Resources requests = Resources::Read(container.resources(), 2, "requests");
    // While a pod is resized in place, the node holds the larger of what was asked and was given.
    if (const Value given = container.status_resources();
        given.present() && container.role != Container::Role::kInit) {
      if (infeasible) requests = {};
      requests.RaiseTo(Resources::Read(given, 2, "requests"));
      requests.RaiseTo(Resources::Read(container.status, 10, "allocatedResources"));
    }
    demand.containers.push_back({std::string(container.name), container.role, std::move(requests)});
  }
  const Resources whole = Resources::Read(pod.resources(), 2, "requests");
  if (whole.cpu > 0) demand.pod_cpu = whole.cpu;
  if (whole.memory > 0) demand.pod_memory = whole.memory;
  return demand;
}

Resources Demand::Total(const Targets* targets) const {
  Resources total;
  Resources sidecars;
  Resources start_up;
  for (const Container& container : containers) {
    Resources requests = container.requests;
    if (targets != nullptr && container.role != Container::Role::kInit) {
      if (const auto found = targets->find(container.name); found != targets->end()) {
        requests.cpu = found->second.cpu.value_or(requests.cpu);
        requests.memory = found->second.memory.value_or(requests.memory);
      }
    }
    if (container.role == Container::Role::kInit) {
      requests.Add(sidecars);
      start_up.RaiseTo(requests);
      continue;
    }
    total.Add(requests);
    if (container.role == Container::Role::kSidecar) sidecars.Add(requests);
  }
  total.RaiseTo(start_up);
  total.cpu = pod_cpu.value_or(total.cpu);
  total.memory = pod_memory.value_or(total.memory);
  total.Add(overhead);
  total.pods = 1;
  return total;
}

Pod Pod::Read(Value object) {
  const kube::PodView view = kube::PodView::Read(object);
  const auto& [meta, spec, status, phase, containers] = view;
  Pod pod = {.ns = std::string(meta.ns),
             .name = std::string(meta.name),
             .labels = kube::Labels::Read(meta.value, 11, "labels"),
             .created = meta.Created().value_or(absl::InfiniteFuture()),
             .demand = Demand::Read(view),
             .rules = std::make_shared<NodeRules>(NodeRules::Read(spec)),
             .pending = view.pending(),
             .finished = view.finished()};
  for (const kube::PodView::Container& container : containers) {
    if (container.role != Container::Role::kInit) ReadPorts(container.spec, pod);
  }
  if (const std::optional<kube::OwnerReference> owner = meta.Controller()) {
    pod.owner_kind = owner->kind;
    pod.owner_name = owner->name;
    pod.daemon = owner->kind == "DaemonSet";
  }
  std::string_view volumes_to_lose;
  meta.ForEachAnnotation([&](std::string_view key, std::string_view value) {
    if (key == "kubernetes.io/config.mirror") pod.mirror = true;
    if (key == kDoNotDisrupt || key == "karpenter.sh/do-not-evict")
      pod.undisturbed_until = std::max(pod.undisturbed_until, UndisturbedUntil(value, status));
    if (key == "cluster-autoscaler.kubernetes.io/daemonset-pod") pod.daemon |= value == "true";
    if (key == "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes") {
      volumes_to_lose = value;
    }
    if (key != "cluster-autoscaler.kubernetes.io/safe-to-evict") return;
    if (value == "true") pod.eviction = Eviction::kSafe;
    // A pod that is waited for keeps its node for now.
    if (value == "false" || value == "on-completion") pod.eviction = Eviction::kUnsafe;
  });
  spec.ForEachField([&](const Field& field) { ReadSpecField(field, volumes_to_lose, pod); });

  const std::optional<absl::Time> deleted = meta.value.Get(9, "deletionTimestamp").Time();
  if (deleted) {
    const Value grace = spec.Get(4, "terminationGracePeriodSeconds");
    const int64_t seconds = grace.present() ? grace.Int() : kUsualGraceSeconds;
    pod.overdue = *deleted + absl::Seconds(std::clamp<int64_t>(seconds, 0, kLongestGraceSeconds) +
                                           kUsualGraceSeconds);
  }
  pod.unschedulable = pod.node.empty() && !deleted && !pod.finished &&
                      status.Get(11, "nominatedNodeName").String().empty() &&
                      view.ReasonOf("PodScheduled", "False") == "Unschedulable";
  return pod;
}

}  // namespace vpa::capacity
