// One VPA: its object, its target's selector, and the workload that it sizes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "base/interned.h"
#include "engine/workload.h"
#include "kube/selector.h"
#include "recommender/objects/vpa_object.h"

namespace vpa::recommender {

// It holds only what several parts must agree on: each writer keeps its own state. A change that
// can alter the status marks the workload as changed. Queued work holds it by weak pointer.
class Vpa : public std::enable_shared_from_this<Vpa> {
 public:
  // Until it is settled whether Prometheus has history for it, nothing is saved: a checkpoint would
  // keep that history out after a restart.
  enum class Seeding : uint8_t {
    kUndecided,
    kFetching,  // the published recommendation stays as it is
    kOverdue,   // it follows the live samples, but only upwards
    kDone,
  };

  Vpa(std::string_view ns, std::string_view name, const engine::Options& options,
      engine::Observer* observer = nullptr)
      : ns_(ns), name_(name), workload_(options, observer) {}

  std::string_view ns() const { return ns_; }
  std::string_view name() const { return name_; }
  std::string_view key() const { return name_; }
  engine::Workload& workload() { return workload_; }
  const engine::Workload& workload() const { return workload_; }
  // Whether a status may be written: we know its pods and have read its stored history.
  bool Ready() const { return resolved_ && !restoring(); }

  // The object, as last seen or written. A new target has to be resolved again.
  const VpaObject& object() const { return object_; }
  void SetObject(VpaObject object, std::shared_ptr<const engine::Settings> settings) {
    resolved_ &= object_.target == object.target;
    object_ = std::move(object);
    ++times_seen_;
    provided_ |= object_.status.conditions.IsTrue(kRecommendationProvided);
    workload_.Configure(std::move(settings));
  }
  void SetStatus(VpaStatus written) {
    object_.status = std::move(written);
    provided_ |= !object_.status.containers.empty();
  }
  // Counts calls of SetObject, and wraps around.
  uint16_t times_seen() const { return times_seen_; }
  // Whether it has ever had a recommendation.
  bool provided() const { return provided_; }

  // The target. While it has a problem, the last selector goes on collecting history.
  bool resolved() const { return resolved_; }
  std::string_view target_problem() const { return target_problem_; }
  void SetResolved(std::string_view problem) {
    if (std::exchange(resolved_, true) && target_problem_ == problem) return;
    target_problem_ = Interned(problem);
    workload_.MarkChanged();
  }
  // Whether a watch shows every change that could alter what it was resolved to.
  bool target_is_watched() const { return target_is_watched_; }
  void set_target_is_watched(bool watched) { target_is_watched_ = watched; }
  // With none it selects no pod. In the service, change it through Namespace::SetSelector.
  const std::optional<kube::Selector>& selector() const { return selector_; }
  void set_selector(std::optional<kube::Selector> selector) { selector_ = std::move(selector); }
  // That the target asks for; 0 if that is not known.
  int32_t replicas() const { return replicas_; }
  void set_replicas(int32_t replicas) { replicas_ = replicas; }

  // Set whenever a pod comes, changes or goes, for whoever derives something from them to clear.
  bool pods_changed() const { return pods_changed_; }
  void set_pods_changed(bool changed) { pods_changed_ = changed; }

  // Reads of its checkpoints that are under way.
  bool restoring() const { return reads_ > 0; }
  void BeginRestore() { ++reads_; }
  void EndRestore() { --reads_; }

  Seeding seeding() const { return seeding_; }
  void SetSeeding(Seeding seeding) {
    seeding_ = seeding;
    workload_.MarkChanged();
  }

 private:
  friend class Namespace;  // for the last two

  const Interned ns_;
  const Interned name_;
  engine::Workload workload_;
  VpaObject object_;
  std::optional<kube::Selector> selector_;
  Interned target_problem_;
  int32_t replicas_ = 0;
  uint16_t reads_ = 0;
  uint16_t times_seen_ = 0;
  Seeding seeding_ = Seeding::kDone;
  bool resolved_ = false;
  bool target_is_watched_ = false;
  bool provided_ = false;
  bool pods_changed_ = true;
  bool selector_is_new_ = false;
  bool ever_linked_ = false;
};

}  // namespace vpa::recommender
