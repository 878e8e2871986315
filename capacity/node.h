// A Node, as autoscalers see it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "capacity/resources.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/value.h"

namespace vpa::capacity {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
inline constexpr std::string_view kHostLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
inline constexpr std::string_view kTypeLabel = "node.kubernetes.io/instance-type";
inline constexpr std::string_view kOldTypeLabel = "beta.kubernetes.io/instance-type";
inline constexpr std::string_view kArchLabel = "kubernetes.io/arch";
inline constexpr std::string_view kDoNotDisrupt = "karpenter.sh/do-not-disrupt";

struct Taint {
  static Taint Read(kube::Value taint);
  friend bool operator==(const Taint&, const Taint&) = default;

  std::string key;
  std::string value;
  std::string effect;
};

enum class NodeState : uint8_t { kReady, kUnready, kNotStarted, kSuspended };
inline constexpr std::array<std::string_view, 4> kNodeStateNames = {"ready", "unready",
                                                                    "notStarted", "suspended"};

struct Node {
  static Node Read(kube::Value object);

  NodeState State(absl::Time now) const;
  bool HasTaint(std::string_view key) const;
  // The GPU resource that it has some of; empty if none.
  std::string_view GpuResource() const;
  // The value of its platform's GPU label, else GpuResource. Empty unless it is a GPU node.
  std::string_view GpuName() const;
  // The pool that a platform's label names; empty if none does.
  std::string_view LabelledPool() const;
  bool IsKarpenters() const;
  // Empty if it has no such label.
  std::string_view InstanceType() const;
  bool IsSpot() const;

  friend bool operator==(const Node&, const Node&) = default;

  std::string name;
  std::string uid;
  absl::Time created;
  kube::Labels labels;
  std::vector<Taint> taints;
  Resources capacity;  // at least `allocatable`
  Resources allocatable;
  bool healthy = false;  // by its conditions alone
  bool suspended = false;
  bool cordoned = false;  // or being deleted
  bool scale_down_disabled = false;
  bool do_not_disrupt = false;
  std::string machine;  // OpenShift's, as namespace/name
  // Cluster API's owner of its machine.
  std::string owner_kind;
  std::string owner;  // namespace/name
};

}  // namespace vpa::capacity
