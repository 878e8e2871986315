#include "capacity/node.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "kube/object_meta.h"

namespace vpa::capacity {
namespace {

constexpr absl::Duration kStartUpTime = absl::Minutes(15);
constexpr std::string_view kGpuResources[] = {kNvidiaGpu, "amd.com/gpu", "habana.ai/gaudi",
                                              "gpu.intel.com/xe", "microsoft.com/directx"};
constexpr std::string_view kGpuLabels[] = {
    "k8s.amazonaws.com/accelerator", "cloud.google.com/gke-accelerator",
    "kubernetes.azure.com/accelerator", "cluster-api/accelerator"};
// Karpenter's come first, since its nodes may carry their cloud's label too.
constexpr std::string_view kPoolLabels[] = {"karpenter.sh/nodepool",
                                            "karpenter.sh/provisioner-name",
                                            "eks.amazonaws.com/nodegroup",
                                            "alpha.eksctl.io/nodegroup-name",
                                            "cloud.google.com/gke-nodepool",
                                            "kubernetes.azure.com/agentpool",
                                            "agentpool",
                                            "hypershift.openshift.io/nodePool"};

constexpr kube::Labels::Pair kSpotLabels[] = {{"karpenter.sh/capacity-type", "spot"},
                                              {"eks.amazonaws.com/capacityType", "SPOT"},
                                              {"cloud.google.com/gke-spot", "true"},
                                              {"cloud.google.com/gke-preemptible", "true"},
                                              {"kubernetes.azure.com/scalesetpriority", "spot"}};

std::string_view FirstOf(const kube::Labels& labels, std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto value = labels.Find(key); value && !value->empty()) return *value;
  }
  return {};
}

bool MeansUnready(const Taint& taint) {
  return taint.key == "node.kubernetes.io/not-ready" ||
         taint.key == "node.kubernetes.io/disk-pressure" ||
         taint.key == "node.kubernetes.io/network-unavailable" ||
         taint.key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/") ||
         taint.key.starts_with("ignore-taint.cluster-autoscaler.kubernetes.io/");
}

}  // namespace

Taint Taint::Read(kube::Value taint) {
  return {.key = std::string(taint.Get(1, "key").String()),
          .value = std::string(taint.Get(2, "value").String()),
          .effect = std::string(taint.Get(3, "effect").String())};
}

Node Node::Read(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  const kube::Value status = object.Get(3, "status");
  Node node = {
      .name = std::string(meta.name),
      .uid = std::string(meta.Uid()),
      .created = meta.Created().value_or(absl::UnixEpoch()),
      .labels = kube::Labels::Read(meta.value, 11, "labels"),
      .capacity = Resources::Read(status, 1, "capacity"),
      .allocatable = Resources::Read(status, 2, "allocatable"),
      .scale_down_disabled =
          meta.Annotation("cluster-autoscaler.kubernetes.io/scale-down-disabled") == "true",
      .do_not_disrupt = meta.Annotation(kDoNotDisrupt) == "true" ||
                        meta.Annotation("karpenter.sh/do-not-consolidate") == "true",
      .machine = std::string(meta.Annotation("machine.openshift.io/machine")),
      .owner_kind = std::string(meta.Annotation("cluster.x-k8s.io/owner-kind"))};
  if (const std::string_view owner = meta.Annotation("cluster.x-k8s.io/owner-name");
      !owner.empty()) {
    node.owner = absl::StrCat(meta.Annotation("cluster.x-k8s.io/cluster-namespace"), "/", owner);
  }
  object.Get(2, "spec").ForEachField([&](const kube::Field& field) {
    if (field.Is(4, "unschedulable")) node.cordoned = field.Bool();
    if (field.Is(5, "taints")) node.taints.push_back(Taint::Read(field));
  });
  node.cordoned |= meta.value.Get(9, "deletionTimestamp").Time().has_value();
  bool troubled = false;
  status.ForEachField([&](const kube::Field& field) {
    if (!field.Is(4, "conditions") || field.Get(2, "status").String() != "True") return;
    const std::string_view type = field.Get(1, "type").String();
    node.healthy |= type == "Ready";
    node.suspended |= type == "Suspended";
    troubled |= type == "DiskPressure" || type == "NetworkUnavailable";
  });
  node.healthy &= !troubled;
  node.capacity.RaiseTo(node.allocatable);
  return node;
}

NodeState Node::State(absl::Time now) const {
  if (suspended) return NodeState::kSuspended;
  const bool awaits_gpus = !GpuName().empty() && GpuResource().empty();
  if (healthy && !awaits_gpus && std::ranges::none_of(taints, MeansUnready)) {
    return NodeState::kReady;
  }
  return now - created < kStartUpTime ? NodeState::kNotStarted : NodeState::kUnready;
}

bool Node::HasTaint(std::string_view key) const {
  return std::ranges::find(taints, key, &Taint::key) != taints.end();
}

std::string_view Node::GpuResource() const {
  for (const std::string_view resource : kGpuResources) {
    if (allocatable.Get(resource) > 0) return resource;
  }
  return {};
}

std::string_view Node::GpuName() const {
  const std::string_view label = FirstOf(labels, kGpuLabels);
  return label.empty() ? GpuResource() : label;
}

std::string_view Node::LabelledPool() const { return FirstOf(labels, kPoolLabels); }

bool Node::IsKarpenters() const {
  return !FirstOf(labels, std::span(kPoolLabels).first(2)).empty();
}

std::string_view Node::InstanceType() const {
  return FirstOf(labels, std::array{kTypeLabel, kOldTypeLabel});
}

bool Node::IsSpot() const {
  return std::ranges::any_of(kSpotLabels,
                             [&](const auto& own) { return labels.Find(own.first) == own.second; });
}

}  // namespace vpa::capacity
