// The pods and VPAs of one namespace, and which feed which.
//
// A pod feeds every VPA whose selector matches it. One that matches none feeds a workload of its
// own template instead, so that a VPA created later starts with that history, as upstream's does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "model/history_set.h"
#include "model/pod.h"
#include "recommender/cluster/keyed_set.h"
#include "recommender/cluster/pod_signals.h"
#include "recommender/cluster/run_sizes.h"
#include "recommender/cluster/vpa.h"
#include "recommender/cluster/vpa_index.h"
#include "recommender/objects/pod_object.h"
#include "recommender/options.h"

namespace vpa::recommender {

struct PodGroup;

struct TrackedPod : engine::Pod {
  using engine::Pod::Pod;
  std::string_view key() const { return name(); }
  // A deleted pod stays a few loops, for reports of its death that come late.
  bool gone() const { return gone_for >= 0; }

  int8_t gone_for = -1;  // loops
  uint16_t list_epoch = 0;
  uint32_t created = 0;  // as in PodObject
  PodGroup* group = nullptr;
  PodSignals signals;
};

// Pods with one template. Selectors are matched once per group.
struct PodGroup {
  const PodTemplate& key() const { return pod_template; }

  PodTemplate pod_template;
  uint64_t controller = 0;
  std::vector<TrackedPod*> pods;
  std::weak_ptr<const model::PodSize> latest_size;
  VpaList vpas;
  std::unique_ptr<engine::Workload> unclaimed;  // only while `vpas` is empty
};

// The pods of a Vpa's workload are all of this type.
inline const TrackedPod& AsTracked(const model::Pod* pod) {
  return static_cast<const TrackedPod&>(*pod);
}

// Leaves out those that are gone.
inline int CountPods(const Vpa& vpa) {
  return static_cast<int>(std::ranges::count_if(
      vpa.workload().pods(), [](const model::Pod* pod) { return !AsTracked(pod).gone(); }));
}

// Whether the VPA's target is usable and has a pod.
inline bool HasPods(const Vpa& vpa) {
  return vpa.target_problem().empty() && (vpa.workload().has_running_pods() || CountPods(vpa) > 0);
}

class Namespace {
 public:
  // `options` must outlive it.
  Namespace(std::string_view name, const Options& options) : name_(name), options_(options) {}

  std::string_view key() const { return name_; }
  bool empty() const;

  // Pods. An update keeps the windows of a pod with that name, even one deleted since the last
  // loop.
  TrackedPod* FindPod(std::string_view name) const { return pods_.Find(name); }
  // Charges the kills in `object` to the sizes that their runs had, and moves the rest out of it.
  TrackedPod& UpdatePod(PodObject& object, absl::Time now);
  TrackedPod& UpdatePod(PodObject&& object, absl::Time now) { return UpdatePod(object, now); }
  void MarkGone(TrackedPod& pod);
  // Call once per loop.
  void ForgetGonePods(absl::Time now);
  const auto& pods() const { return pods_; }

  // VPAs. The history of one that is removed is kept for the next that selects the same pods.
  Vpa* FindVpa(std::string_view name) const { return vpas_.Find(name); }
  Vpa& AddVpa(std::string_view name, engine::Observer* observer = nullptr);
  void RemoveVpa(Vpa& vpa, absl::Time now);
  // Takes effect at the next Relink. With no selector it matches nothing.
  void SetSelector(Vpa& vpa, std::optional<kube::Selector> selector);
  const auto& vpas() const { return vpas_; }

  // Brings pods in step with the selectors, if any has changed.
  void Relink();

  // History that outlived its pods or its VPA, and that no VPA has taken yet.
  void ForEachControllerHistoryTime(absl::FunctionRef<void(absl::Time left)> visit) const;
  void DropControllerHistories(absl::Time left_before);
  // Histories outside VPAs.
  size_t CountUnclaimed() const;

 private:
  struct ControllerHistory {
    kube::Labels labels;  // those that all its pods had
    std::unique_ptr<engine::Workload> workload;
    absl::Time left;
  };
  using Moves = std::vector<std::pair<PodGroup*, VpaList>>;

  PodGroup& FindOrAddGroup(PodTemplate pod_template, uint64_t controller);
  void LeaveGroup(TrackedPod& pod, absl::Time now);
  // One that only gathers history, for a VPA to inherit.
  std::unique_ptr<engine::Workload> NewUnclaimed() const;
  void Feed(TrackedPod& pod);
  void SetVpas(PodGroup& group, VpaList vpas);
  void HandOverHistory(const Moves& moves);
  void MergeIntoController(uint64_t controller, const kube::Labels& labels,
                           const engine::Workload& workload, absl::Time now);

  const std::string name_;
  const Options& options_;
  // In this order so that pods go first, and each leaves its workloads in one step.
  KeyedSet<std::shared_ptr<Vpa>, std::string_view> vpas_;
  KeyedSet<std::unique_ptr<PodGroup>, const PodTemplate&> groups_;
  KeyedSet<std::unique_ptr<TrackedPod>, std::string_view> pods_;
  std::vector<TrackedPod*> gone_;
  absl::flat_hash_map<const TrackedPod*, RunSizes> run_sizes_;  // of those that have shown a kill
  absl::flat_hash_map<uint64_t, ControllerHistory>
      controller_histories_;  // by PodObject::controller
  VpaIndex index_;
  size_t unclaimed_histories_ = 0;
  bool selectors_changed_ = false;
};

}  // namespace vpa::recommender
