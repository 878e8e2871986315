// What capacity questions need to know of a cluster, from lists, watches or dumps alike.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "capacity/autoscaler.h"
#include "capacity/budget.h"
#include "capacity/machineset.h"
#include "capacity/node.h"
#include "capacity/node_pool.h"
#include "capacity/pod.h"
#include "capacity/storage.h"
#include "hpa/object.h"
#include "kube/value.h"

namespace vpa::capacity {

// In the order of kSources.
enum class Kind : uint8_t {
  kNode,
  kPod,
  kBudget,
  kVpa,
  kReplicaSet,
  kReplicationController,
  kJob,
  kStatefulSet,
  kDaemonSet,
  kLimitRange,
  kMachineSet,
  kMachineAutoscaler,
  kClusterAutoscaler,
  kCapiMachineSet,
  kCapiMachineDeployment,
  kHpa,
  kNamespace,
  kClaim,
  kVolume,
  kCsiNode,
  kNodePool,
};

struct Source {
  // A cluster may lack the last two, and says itself in which version it has the last.
  enum class Part : uint8_t { kBuiltIn, kMetadata, kCustom, kDiscovered };

  Kind id;
  std::string_view api_version;
  std::string_view kind;
  std::string_view resource;
  Part part;  // what to ask for
};

inline constexpr std::string_view kClusterApi = "cluster.x-k8s.io/v1beta2";
inline constexpr auto kSources = std::to_array<Source>({
    {Kind::kNode, "v1", "Node", "nodes", Source::Part::kBuiltIn},
    {Kind::kPod, "v1", "Pod", "pods", Source::Part::kBuiltIn},
    {Kind::kBudget, "policy/v1", "PodDisruptionBudget", "poddisruptionbudgets",
     Source::Part::kBuiltIn},
    {Kind::kVpa, "autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "verticalpodautoscalers",
     Source::Part::kCustom},
    {Kind::kReplicaSet, "apps/v1", "ReplicaSet", "replicasets", Source::Part::kMetadata},
    {Kind::kReplicationController, "v1", "ReplicationController", "replicationcontrollers",
     Source::Part::kMetadata},
    {Kind::kJob, "batch/v1", "Job", "jobs", Source::Part::kMetadata},
    {Kind::kStatefulSet, "apps/v1", "StatefulSet", "statefulsets", Source::Part::kMetadata},
    {Kind::kDaemonSet, "apps/v1", "DaemonSet", "daemonsets", Source::Part::kBuiltIn},
    {Kind::kLimitRange, "v1", "LimitRange", "limitranges", Source::Part::kBuiltIn},
    {Kind::kMachineSet, kMachineApi, "MachineSet", "machinesets", Source::Part::kCustom},
    {Kind::kMachineAutoscaler, kMachineAutoscalerApi, "MachineAutoscaler", "machineautoscalers",
     Source::Part::kCustom},
    {Kind::kClusterAutoscaler, kClusterAutoscalerApi, "ClusterAutoscaler", "clusterautoscalers",
     Source::Part::kCustom},
    {Kind::kCapiMachineSet, kClusterApi, "MachineSet", "machinesets", Source::Part::kDiscovered},
    {Kind::kCapiMachineDeployment, kClusterApi, "MachineDeployment", "machinedeployments",
     Source::Part::kDiscovered},
    {Kind::kHpa, hpa::kApiVersion, hpa::kKind, hpa::kResource, Source::Part::kBuiltIn},
    {Kind::kNamespace, "v1", "Namespace", "namespaces", Source::Part::kMetadata},
    {Kind::kClaim, "v1", "PersistentVolumeClaim", "persistentvolumeclaims", Source::Part::kBuiltIn},
    {Kind::kVolume, "v1", "PersistentVolume", "persistentvolumes", Source::Part::kBuiltIn},
    {Kind::kCsiNode, "storage.k8s.io/v1", "CSINode", "csinodes", Source::Part::kBuiltIn},
    {Kind::kNodePool, "karpenter.sh/v1", "NodePool", "nodepools", Source::Part::kDiscovered},
});

inline const Source& SourceOf(Kind kind) { return kSources[static_cast<size_t>(kind)]; }
// Whether the analysis can do without it. What depends on it then stays where it is, or is noted.
inline bool IsOptional(Kind kind) { return kind >= Kind::kHpa; }
// Any version of the group will do. Null for a kind that plays no part.
const Source* FindSource(std::string_view api_version, std::string_view kind);

struct Recommendation {
  std::string workload;  // as WorkloadKey
  Targets targets;
};

struct DaemonSet {
  friend bool operator==(const DaemonSet&, const DaemonSet&) = default;

  NodeRules rules;
  Resources requests;
};

// The maxima of a LimitRange; 0 where it has none.
struct LimitRange {
  friend bool operator==(const LimitRange&, const LimitRange&) = default;

  std::string ns;
  Resources container;
  Resources pod;
};

std::string WorkloadKey(std::string_view ns, std::string_view kind, std::string_view name);
// The three parts again. They point into `key`.
std::array<std::string_view, 3> SplitWorkloadKey(std::string_view key);

// An object that had to be left out.
struct Unreadable {
  std::string problem;  // starts with its kind and name
  std::string node;     // that of a pod, which may then be fuller than it looks
};

// Null if `table` has no such key.
template <typename Table>
const typename Table::mapped_type* FindIn(const Table& table, std::string_view key) {
  const auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

class Inventory {
 public:
  // By kube::FullName.
  template <typename T>
  using Table = absl::node_hash_map<std::string, T>;

  // Reads an object. The result, which may be called later, replaces any object of that name.
  using Change = absl::AnyInvocable<void() &&>;
  absl::StatusOr<Change> Prepare(Kind kind, kube::Value object);
  // For one reading of a cluster: does both, and a malformed object goes into `unreadable`.
  void PutOrNote(Kind kind, kube::Value object);
  void Erase(Kind kind, const std::string& key);
  void ForEachKey(Kind kind, absl::FunctionRef<void(const std::string&)> visit) const;

  // Whether the objects of that kind were listed, so that one which is not here does not exist.
  bool Has(Kind kind) const { return listed_[static_cast<size_t>(kind)]; }
  void MarkListed(Kind kind) { listed_.set(static_cast<size_t>(kind)); }

  // Whether the pod's controller is of a built-in kind, and whether it is known to be gone.
  static bool HasBuiltInController(const Pod& pod);
  bool ControllerIsGone(const Pod& pod) const;
  // The WorkloadKey of the controller of the pod's controller; empty if there is none.
  std::string Grandparent(const Pod& pod) const;
  // That, or else the key of its controller, or else its own.
  std::string WorkloadOf(const Pod& pod) const;

  Table<Node> nodes;
  Table<Pod> pods;
  Table<Budget> budgets;
  Table<Recommendation> recommendations;
  Table<DaemonSet> daemon_sets;
  Table<LimitRange> limit_ranges;
  Table<MachineSet> machine_sets;
  Table<MachineAutoscaler> machine_autoscalers;
  Table<AutoscalerSettings> autoscalers;
  Table<MachineSet> capi_sets;
  Table<MachineSet> capi_deployments;
  Table<hpa::Object> hpas;
  Table<kube::Labels> namespaces;
  Table<Claim> claims;
  Table<Volume> volumes;
  Table<CsiNode> csi_nodes;
  Table<NodePool> node_pools;
  std::vector<Unreadable> unreadable;

 private:
  template <typename Self, typename Visit>
  static void WithTable(Self& self, Kind kind, Visit visit);
  void Share(std::shared_ptr<const NodeRules>& rules);

  // For kReplicaSet to kStatefulSet: the WorkloadKey of each one's own controller, or empty.
  std::array<Table<std::string>, 4> controllers_;
  absl::flat_hash_map<std::string, std::shared_ptr<const NodeRules>> rules_;
  size_t rules_in_use_ = 0;  // at the last sweep
  std::bitset<kSources.size()> listed_;
};

}  // namespace vpa::capacity
