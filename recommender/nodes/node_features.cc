#include "recommender/nodes/node_features.h"

#include <tuple>
#include <utility>

#include "capacity/fit.h"
#include "engine/context.h"
#include "kube/object_meta.h"

namespace vpa::recommender {
namespace {

using capacity::Kind;

constexpr int kIntervalsBetweenProbes = 10;

// The newest, which is the likeliest to be like the next.
const capacity::Pod* PodOf(const Vpa& vpa, const capacity::Pod* pending,
                           const capacity::Inventory& inventory) {
  const TrackedPod* newest = nullptr;
  for (const model::Pod* pod : vpa.workload().pods()) {
    const TrackedPod& own = AsTracked(pod);
    if (!own.gone() && (newest == nullptr || std::tie(newest->created, newest->name()) <
                                                 std::tie(own.created, own.name())))
      newest = &own;
  }
  const capacity::Pod* const placed =
      newest != nullptr ? capacity::FindIn(inventory.pods, kube::FullName(vpa.ns(), newest->name()))
                        : nullptr;
  return placed != nullptr && capacity::IsNewer(*placed, pending) ? placed : pending;
}

engine::Context ContextOf(const capacity::Pod& pod, capacity::Fit& fit) {
  const capacity::LimitRange limits = fit.LimitsOf(pod.ns);
  engine::Context context = {.container_max = {limits.container.cpu, limits.container.memory},
                             .pod_max = {limits.pod.cpu, limits.pod.memory}};
  for (const auto& [name, role, requests] : pod.demand.containers) {
    if (role == capacity::Container::Role::kInit) continue;
    context.containers.push_back({name, {requests.cpu, requests.memory}});
  }
  const capacity::Resources& overhead = pod.demand.overhead;
  for (const auto& [name, cpu, memory] : fit.SpacesFor(pod)) {
    context.nodes.push_back({name, {cpu - overhead.cpu, memory - overhead.memory}});
  }
  return context;
}

// What the features list and watch.
std::vector<Kind> InventoryKindsFor(const Options& options) {
  if (!options.fit_nodes && !options.capacity_metrics) return {};
  std::vector<Kind> kinds = {Kind::kNode,
                             Kind::kPod,
                             Kind::kReplicaSet,
                             Kind::kJob,
                             Kind::kDaemonSet,
                             Kind::kMachineSet,
                             Kind::kMachineAutoscaler,
                             Kind::kCapiMachineSet,
                             Kind::kCapiMachineDeployment};
  if (options.fit_nodes) kinds.push_back(Kind::kLimitRange);
  if (options.capacity_metrics) {
    kinds.insert(kinds.end(), {Kind::kBudget, Kind::kVpa, Kind::kReplicationController,
                               Kind::kStatefulSet, Kind::kClusterAutoscaler, Kind::kNamespace,
                               Kind::kClaim, Kind::kVolume, Kind::kCsiNode, Kind::kNodePool});
    // With one namespace, it may not read the others' HPAs.
    if (options.with_hpas && options.ns.empty()) kinds.push_back(Kind::kHpa);
  }
  return kinds;
}

}  // namespace

NodeFeatures::NodeFeatures(kube::Client& client, const Options& options, Telemetry& telemetry)
    : fit_nodes_(options.fit_nodes),
      feeds_(client, InventoryKindsFor(options), kIntervalsBetweenProbes * options.interval,
             [this](const capacity::Node& node, bool added) {
               if (metrics_) metrics_->OnNode(node, added);
             }) {
  if (options.capacity_metrics) metrics_.emplace(client, telemetry.registry(), options.interval);
}

void NodeFeatures::BeginLoop(absl::Time now) {
  if (metrics_) metrics_->Update(feeds_, now);
  if (!fit_nodes_) return;
  const auto before = std::exchange(fit_, std::make_unique<capacity::Fit>(feeds_.inventory(), now));
  room_changed_ = !before || !fit_->HasSameRoomAs(*before);
}

void NodeFeatures::GiveContext(Vpa& vpa) {
  if (!fit_) return;
  const ObjectRef& target = vpa.object().target;
  const capacity::Pod* const pending =
      fit_->NewestPendingPod(capacity::WorkloadKey(vpa.ns(), target.kind, target.name));
  if (!room_changed_ && !vpa.pods_changed() && pending == nullptr) return;
  const capacity::Pod* const pod = PodOf(vpa, pending, feeds_.inventory());
  // Nothing else would tell that a pending pod has gone, or that the inventory has caught up.
  vpa.set_pods_changed(pending != nullptr || pod == nullptr || feeds_.frozen());
  // Without a pod the context stays, since its next pods are likely to be like its last.
  if (pod != nullptr) vpa.workload().SetContext(ContextOf(*pod, *fit_));
}

}  // namespace vpa::recommender
