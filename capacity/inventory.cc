#include "capacity/inventory.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/object_meta.h"
#include "kube/path.h"

namespace vpa::capacity {
namespace {

using kube::ObjectMeta;
using kube::Value;

std::optional<Kind> ControllerKind(const Pod& pod) {
  for (const Kind kind : {Kind::kReplicaSet, Kind::kReplicationController, Kind::kJob,
                          Kind::kStatefulSet, Kind::kDaemonSet}) {
    if (SourceOf(kind).kind == pod.owner_kind) return kind;
  }
  return std::nullopt;
}

size_t ControllerIndex(Kind kind) {
  return static_cast<size_t>(kind) - static_cast<size_t>(Kind::kReplicaSet);
}

template <typename T>
T Read(Value object) {
  return T::Read(object);
}

template <>
std::string Read(Value object) {
  const ObjectMeta meta = ObjectMeta::Of(object);
  const std::optional<kube::OwnerReference> owner = meta.Controller();
  return owner ? WorkloadKey(meta.ns, owner->kind, owner->name) : "";
}

template <>
kube::Labels Read(Value object) {
  return kube::Labels::Read(ObjectMeta::Of(object).value, 11, "labels");
}

template <>
Recommendation Read(Value object) {
  const Value target = object.Get("spec").Get("targetRef");
  Recommendation result = {WorkloadKey(ObjectMeta::Of(object).ns, target.Get("kind").String(),
                                       target.Get("name").String())};
  const Value containers =
      object.Get("status").Get("recommendation").Get("containerRecommendations");
  containers.ForEachElement([&](Value container) {
    const Resources amounts = Resources::Read(container, 0, "target");
    Target& own = result.targets[std::string(container.Get("containerName").String())];
    if (container.Get("target").Get("cpu").present()) own.cpu = amounts.cpu;
    if (container.Get("target").Get("memory").present()) own.memory = amounts.memory;
  });
  return result;
}

template <>
DaemonSet Read(Value object) {
  const kube::PodView pod = kube::PodView::Read(object.Get(2, "spec").Get(2, "template"));
  return {NodeRules::Read(pod.spec), Demand::Read(pod).Total()};
}

template <>
LimitRange Read(Value object) {
  LimitRange range = {.ns = std::string(ObjectMeta::Of(object).ns)};
  object.Get(2, "spec").ForEachField([&](const kube::Field& limit) {
    if (!limit.Is(1, "limits")) return;
    const std::string_view type = limit.Get(1, "type").String();
    if (type == "Container") range.container = Resources::Read(limit, 2, "max");
    if (type == "Pod") range.pod = Resources::Read(limit, 2, "max");
  });
  return range;
}

}  // namespace

const Source* FindSource(std::string_view api_version, std::string_view kind) {
  const auto* const found = std::ranges::find_if(kSources, [&](const Source& source) {
    return absl::EqualsIgnoreCase(source.kind, kind) &&
           kube::GroupOf(source.api_version) == kube::GroupOf(api_version);
  });
  return found == kSources.end() ? nullptr : found;
}

std::string WorkloadKey(std::string_view ns, std::string_view kind, std::string_view name) {
  return absl::StrCat(ns, "/", kind, "/", name);
}

std::array<std::string_view, 3> SplitWorkloadKey(std::string_view key) {
  using Pair = std::pair<std::string_view, std::string_view>;
  const auto [ns, rest] = Pair(absl::StrSplit(key, absl::MaxSplits('/', 1)));
  const auto [kind, name] = Pair(absl::StrSplit(rest, absl::MaxSplits('/', 1)));
  return {ns, kind, name};
}

template <typename Self, typename Visit>
void Inventory::WithTable(Self& self, Kind kind, Visit visit) {
  switch (kind) {
    case Kind::kNode:
      return visit(self.nodes);
    case Kind::kPod:
      return visit(self.pods);
    case Kind::kBudget:
      return visit(self.budgets);
    case Kind::kVpa:
      return visit(self.recommendations);
    case Kind::kDaemonSet:
      return visit(self.daemon_sets);
    case Kind::kLimitRange:
      return visit(self.limit_ranges);
    case Kind::kMachineSet:
      return visit(self.machine_sets);
    case Kind::kMachineAutoscaler:
      return visit(self.machine_autoscalers);
    case Kind::kClusterAutoscaler:
      return visit(self.autoscalers);
    case Kind::kCapiMachineSet:
      return visit(self.capi_sets);
    case Kind::kCapiMachineDeployment:
      return visit(self.capi_deployments);
    case Kind::kHpa:
      return visit(self.hpas);
    case Kind::kNamespace:
      return visit(self.namespaces);
    case Kind::kClaim:
      return visit(self.claims);
    case Kind::kVolume:
      return visit(self.volumes);
    case Kind::kCsiNode:
      return visit(self.csi_nodes);
    case Kind::kNodePool:
      return visit(self.node_pools);
    default:
      return visit(self.controllers_[ControllerIndex(kind)]);
  }
}

absl::StatusOr<Inventory::Change> Inventory::Prepare(Kind kind, Value object) {
  std::string key = ObjectMeta::Of(object).FullName();
  if (key.empty() || key.ends_with('/')) return absl::InvalidArgumentError("it has no name");
  Change change;
  WithTable(*this, kind, [&]<typename T>(Table<T>& table) {
    change = [&, key = std::move(key), value = Read<T>(object)]() mutable {
      if constexpr (std::is_same_v<T, Pod> || std::is_same_v<T, Volume>) Share(value.rules);
      table.insert_or_assign(std::move(key), std::move(value));
    };
  });
  RETURN_IF_ERROR(object.status());
  return change;
}

void Inventory::PutOrNote(Kind kind, Value object) {
  absl::StatusOr<Change> change = Prepare(kind, object);
  if (change.ok()) return (*std::move(change))();
  const absl::Status& status = change.status();
  const ObjectMeta meta = ObjectMeta::Of(object);
  Unreadable& note = unreadable.emplace_back(Printable(absl::StrCat(
      SourceOf(kind).kind, " ", meta.FullName(), " cannot be read: ", status.message())));
  if (kind == Kind::kPod) note.node = object.Get(2, "spec").Get(10, "nodeName").String();
  // It may cover any pod of its namespace, and allow nothing.
  if (kind == Kind::kBudget) budgets[meta.FullName()] = {std::string(meta.ns), kube::Selector()};
  // It may allow no volume.
  if (kind == Kind::kCsiNode) csi_nodes[meta.FullName()] = {};
}

void Inventory::Erase(Kind kind, const std::string& key) {
  WithTable(*this, kind, [&](auto& table) { table.erase(key); });
}

void Inventory::ForEachKey(Kind kind, absl::FunctionRef<void(const std::string&)> visit) const {
  WithTable(*this, kind, [&](const auto& table) {
    for (const auto& entry : table) visit(entry.first);
  });
}

void Inventory::Share(std::shared_ptr<const NodeRules>& rules) {
  rules = rules_.try_emplace(rules->Key(), rules).first->second;
  if (rules_.size() <= 2 * rules_in_use_) return;
  absl::erase_if(rules_, [](const auto& entry) { return entry.second.use_count() == 1; });
  rules_in_use_ = rules_.size();
}

bool Inventory::HasBuiltInController(const Pod& pod) { return ControllerKind(pod).has_value(); }

bool Inventory::ControllerIsGone(const Pod& pod) const {
  const std::optional<Kind> kind = ControllerKind(pod);
  if (!kind || !Has(*kind)) return false;
  bool gone = false;
  WithTable(*this, *kind, [&](const auto& table) {
    gone = !table.contains(kube::FullName(pod.ns, pod.owner_name));
  });
  return gone;
}

std::string Inventory::Grandparent(const Pod& pod) const {
  const std::optional<Kind> kind = ControllerKind(pod);
  if (!kind || kind == Kind::kDaemonSet) return "";
  const Table<std::string>& table = controllers_[ControllerIndex(*kind)];
  const auto found = table.find(kube::FullName(pod.ns, pod.owner_name));
  if (found != table.end()) return found->second;
  // A Deployment names its ReplicaSets after itself and this hash.
  std::string_view name = pod.owner_name;
  const std::optional<std::string_view> hash = pod.labels.Find("pod-template-hash");
  return hash && absl::ConsumeSuffix(&name, absl::StrCat("-", *hash))
             ? WorkloadKey(pod.ns, "Deployment", name)
             : "";
}

std::string Inventory::WorkloadOf(const Pod& pod) const {
  if (pod.owner_kind.empty()) return WorkloadKey(pod.ns, "Pod", pod.name);
  std::string top = Grandparent(pod);
  return top.empty() ? WorkloadKey(pod.ns, pod.owner_kind, pod.owner_name) : top;
}

}  // namespace vpa::capacity
