// MachineSets and MachineAutoscalers, and the requests that change them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capacity/node.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/value.h"

namespace vpa::capacity {

inline constexpr std::string_view kMachineApi = "machine.openshift.io/v1beta1";
inline constexpr std::string_view kMachineAutoscalerApi = "autoscaling.openshift.io/v1beta1";
inline constexpr std::string_view kMachineNamespace = "openshift-machine-api";
inline constexpr std::string_view kMachineSetLabel = "machine.openshift.io/cluster-api-machineset";

using Annotations = std::map<std::string, std::string, std::less<>>;

// The sizes between which a pool is autoscaled.
struct Bounds {
  int64_t min = 0;
  int64_t max = 0;
  friend bool operator==(const Bounds&, const Bounds&) = default;
};

// OpenShift's MachineSet, or Cluster API's MachineSet or MachineDeployment.
struct MachineSet {
  static MachineSet Read(kube::Value object);

  // Nothing unless the annotations are valid and allow a node.
  std::optional<Bounds> AnnotatedBounds() const;

  friend bool operator==(const MachineSet&, const MachineSet&) = default;

  std::string ns;
  std::string name;
  std::string resource_version;
  std::string deployment;  // the MachineDeployment that owns it, if any
  Annotations annotations;
  int64_t replicas = 1;
  int64_t ready = 0;
  // What its nodes get.
  kube::Labels node_labels;
  std::vector<Taint> node_taints;
};

struct MachineAutoscaler {
  static MachineAutoscaler Read(kube::Value object);
  friend bool operator==(const MachineAutoscaler&, const MachineAutoscaler&) = default;

  std::string ns;
  std::string name;
  // A MachineSet's name. Empty if it scales another kind, or is being deleted.
  std::string target;
  Bounds bounds;
};

// Of OpenShift's kind.
std::string PathOf(const MachineSet& set);
// A merge patch that sets `changes`, and conflicts unless `set` is still current.
std::string AnnotationPatch(const MachineSet& set, const Annotations& changes);
// A merge patch that sets the replicas and takes the autoscaling annotations off.
std::string FixedSizePatch(int64_t replicas);
// A new MachineSet like `original` that selects machines of its own.
std::string CopyMachineSet(kube::Value original, std::string_view name, int64_t replicas);
// The whole object, which also serves as a merge patch.
std::string MachineAutoscalerJson(const MachineAutoscaler& autoscaler);

}  // namespace vpa::capacity
