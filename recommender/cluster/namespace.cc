#include "recommender/cluster/namespace.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "kube/labels.h"

namespace vpa::recommender {
namespace {

constexpr int kKeepGonePodsLoops = 3;

bool Contains(const VpaList& vpas, const Vpa* vpa) { return std::ranges::count(vpas, vpa) > 0; }

// Whether `receiver` selects all of `source`'s pods and has had none of them, so that the whole of
// the source's history is new to it and applies to it.
bool MayInherit(const Vpa& receiver, const Vpa& source) {
  return std::ranges::all_of(source.workload().pods(), [&](const model::Pod* pod) {
    const PodGroup& group = *AsTracked(pod).group;
    return !Contains(group.vpas, &receiver) &&
           receiver.selector()->Matches(group.pod_template.labels);
  });
}

// Replicas have one size, or two while they are being resized.
std::shared_ptr<const model::PodSize> Share(const model::PodSize& size, PodGroup& group) {
  std::shared_ptr<const model::PodSize> shared = group.latest_size.lock();
  if (!shared || *shared != size)
    group.latest_size = shared = std::make_shared<model::PodSize>(size);
  return shared;
}

void NotePodsChanged(const PodGroup& group) {
  for (Vpa* vpa : group.vpas) vpa->set_pods_changed(true);
}

bool HasHistory(const engine::Workload& workload) {
  return std::ranges::any_of(workload.histories(),
                             [](const auto& history) { return !history->empty(); });
}

}  // namespace

bool Namespace::empty() const {
  return pods_.empty() && vpas_.empty() && controller_histories_.empty();
}

TrackedPod& Namespace::UpdatePod(PodObject& object, absl::Time now) {
  TrackedPod* pod = pods_.Find(object.name);
  if (pod == nullptr) pod = &pods_.Add(std::make_unique<TrackedPod>(object.name));
  const bool returns = pod->gone();
  if (returns) {
    if (pod->gone_for > 0) pod->LeaveAll();  // a loop has missed it, so it starts afresh
    pod->gone_for = -1;
    std::erase(gone_, pod);
  }
  const bool known = pod->group != nullptr && !returns;
  if (!known) run_sizes_.erase(pod);
  if (!object.kills.empty()) run_sizes_[pod].Update(known ? pod->size().get() : nullptr, object);
  pod->created = object.created;
  pod->SetRunning(!object.finished);
  const bool moves = pod->group == nullptr || pod->group->pod_template != object.pod_template;
  if (moves) {
    PodGroup& group = FindOrAddGroup(std::move(object.pod_template), object.controller);
    if (pod->group != nullptr) {
      for (Vpa* vpa : pod->group->vpas) {
        if (!Contains(group.vpas, vpa)) vpa->workload().RemovePod(*pod);
      }
      NotePodsChanged(*pod->group);
      LeaveGroup(*pod, now);
    }
    pod->group = &group;
    group.pods.push_back(pod);
  }
  if (!pod->size() || *pod->size() != object.size) pod->SetSize(Share(object.size, *pod->group));
  if (moves || returns) Feed(*pod);
  NotePodsChanged(*pod->group);
  return *pod;
}

void Namespace::MarkGone(TrackedPod& pod) {
  if (pod.gone()) return;
  pod.gone_for = 0;
  pod.SetRunning(false);
  gone_.push_back(&pod);
  NotePodsChanged(*pod.group);
  for (Vpa* vpa : pod.group->vpas) vpa->workload().MarkChanged();
}

void Namespace::ForgetGonePods(absl::Time now) {
  std::erase_if(gone_, [&](TrackedPod* pod) {
    if (++pod->gone_for <= kKeepGonePodsLoops) return false;
    LeaveGroup(*pod, now);
    run_sizes_.erase(pod);
    pods_.Erase(*pod);
    return true;
  });
}

Vpa& Namespace::AddVpa(std::string_view name, engine::Observer* observer) {
  return vpas_.Add(std::make_shared<Vpa>(name_, name, options_.engine, observer));
}

void Namespace::RemoveVpa(Vpa& vpa, absl::Time now) {
  absl::flat_hash_set<PodGroup*> groups;
  for (const model::Pod* pod : vpa.workload().pods()) groups.insert(AsTracked(pod).group);
  // Where another VPA has all the same pods, that one has the history.
  const bool shared = !groups.empty() && std::ranges::all_of(groups, [](const PodGroup* group) {
    return group->vpas.size() > 1;
  });
  if (vpa.selector() && !shared) {
    std::vector<kube::Labels::Pair> required;
    vpa.selector()->ForEachRequiredLabel(
        [&](std::string_view key, std::string_view value) { required.emplace_back(key, value); });
    kube::Labels labels =
        groups.empty() ? kube::Labels(required) : (*groups.begin())->pod_template.labels;
    for (const PodGroup* group : groups) labels = labels.Intersect(group->pod_template.labels);
    MergeIntoController(model::StableHash(vpa.name()), labels, vpa.workload(), now);
  }
  for (PodGroup* group : groups) {
    VpaList rest = group->vpas;
    rest.erase(std::ranges::find(rest, &vpa));
    SetVpas(*group, std::move(rest));
  }
  if (vpa.selector()) index_.Remove(vpa);
  vpas_.Erase(vpa);
}

void Namespace::SetSelector(Vpa& vpa, std::optional<kube::Selector> selector) {
  if (vpa.selector()) index_.Remove(vpa);
  vpa.set_selector(std::move(selector));
  if (vpa.selector()) index_.Add(vpa);
  vpa.selector_is_new_ = selectors_changed_ = true;
}

void Namespace::Relink() {
  if (!std::exchange(selectors_changed_, false)) return;
  Moves moves;
  for (const auto& group : groups_) {
    VpaList vpas = index_.Matching(group->pod_template.labels);
    if (vpas != group->vpas) moves.emplace_back(group.get(), std::move(vpas));
  }
  HandOverHistory(moves);
  for (auto& [group, vpas] : moves) SetVpas(*group, std::move(vpas));
  for (const auto& vpa : vpas_) {
    if (std::exchange(vpa->selector_is_new_, false) && vpa->selector()) vpa->ever_linked_ = true;
  }
}

// Gives each VPA the history of the pods that it is about to gain.
void Namespace::HandOverHistory(const Moves& moves) {
  struct Inherited {
    std::unique_ptr<engine::Workload> workload;
    absl::flat_hash_set<const Vpa*> sources;
  };
  absl::flat_hash_map<Vpa*, Inherited> inherited;
  const auto give = [&](Vpa* receiver, const engine::Workload& source) {
    std::unique_ptr<engine::Workload>& workload = inherited[receiver].workload;
    if (!workload) workload = NewUnclaimed();
    workload->Inherit(source, model::Source::kOtherPods);
  };

  absl::erase_if(controller_histories_, [&](const auto& entry) {
    bool taken = false;
    for (Vpa* receiver : index_.Matching(entry.second.labels)) {
      if (!receiver->selector_is_new_) continue;
      give(receiver, *entry.second.workload);
      taken = true;
    }
    return taken;
  });
  for (const auto& [group, vpas] : moves) {
    for (Vpa* receiver : vpas) {
      if (Contains(group->vpas, receiver)) continue;
      if (group->unclaimed) give(receiver, *group->unclaimed);
      auto& sources = inherited[receiver].sources;
      if (std::ranges::any_of(group->vpas, [&](const Vpa* vpa) { return sources.contains(vpa); })) {
        continue;
      }
      const auto* const source = std::ranges::find_if(
          group->vpas, [&](const Vpa* vpa) { return MayInherit(*receiver, *vpa); });
      if (source == group->vpas.end()) continue;
      sources.insert(*source);
      give(receiver, (*source)->workload());
    }
  }
  for (const auto& [receiver, own] : inherited) {
    // A VPA that has had no selector has only its checkpoints, which are of these same pods.
    const auto source =
        receiver->ever_linked_ ? model::Source::kOtherPods : model::Source::kSamePods;
    if (own.workload) receiver->workload().Inherit(*own.workload, source);
  }
}

// Classic needs no state beyond the histograms, from which every policy can start.
std::unique_ptr<engine::Workload> Namespace::NewUnclaimed() const {
  static const auto kSettings = std::make_shared<const engine::Settings>(
      engine::Settings{.policy = {.kind = policy::Kind::kClassic}});
  auto workload = std::make_unique<engine::Workload>(options_.engine);
  workload->Configure(kSettings);
  return workload;
}

PodGroup& Namespace::FindOrAddGroup(PodTemplate pod_template, uint64_t controller) {
  if (PodGroup* group = groups_.Find(pod_template)) return *group;
  PodGroup& group = groups_.Add(std::make_unique<PodGroup>(std::move(pod_template), controller));
  SetVpas(group, index_.Matching(group.pod_template.labels));
  return group;
}

void Namespace::LeaveGroup(TrackedPod& pod, absl::Time now) {
  PodGroup& group = *std::exchange(pod.group, nullptr);
  if (group.unclaimed) group.unclaimed->RemovePod(pod);
  std::erase(group.pods, &pod);
  if (!group.pods.empty()) return;
  if (group.unclaimed) {
    const kube::Labels& labels = group.pod_template.labels;
    MergeIntoController(
        group.controller != 0 ? group.controller : model::StableHash(labels.packed()), labels,
        *group.unclaimed, now);
    unclaimed_histories_ -= group.pod_template.containers.WithoutSidecars().size();
  }
  groups_.Erase(group);
}

void Namespace::Feed(TrackedPod& pod) {
  const PodGroup& group = *pod.group;
  pod.containers = &group.pod_template.containers;
  for (Vpa* vpa : group.vpas) vpa->workload().AddPod(pod);
  if (group.unclaimed) group.unclaimed->AddPod(pod);
}

void Namespace::SetVpas(PodGroup& group, VpaList vpas) {
  // With no containers its pods would join nothing, and RemoveVpa could not find the group.
  if (group.pod_template.containers.WithoutSidecars().empty()) return;
  for (Vpa* vpa : group.vpas) {
    if (Contains(vpas, vpa)) continue;
    for (TrackedPod* pod : group.pods) vpa->workload().RemovePod(*pod);
  }
  NotePodsChanged(group);
  group.vpas = std::move(vpas);
  NotePodsChanged(group);
  const bool unclaimed = group.vpas.empty() && !options_.memory_saver && !options_.Ignores(name_);
  if (unclaimed && !group.unclaimed) {
    group.unclaimed = NewUnclaimed();
    unclaimed_histories_ += group.pod_template.containers.WithoutSidecars().size();
  } else if (!unclaimed && group.unclaimed) {
    group.unclaimed.reset();
    unclaimed_histories_ -= group.pod_template.containers.WithoutSidecars().size();
  }
  for (TrackedPod* pod : group.pods) Feed(*pod);
}

// One controller's revisions and runs are folded together, so that labels that never repeat cost
// nothing. The controller's selector still matches the labels that they share.
void Namespace::MergeIntoController(uint64_t controller, const kube::Labels& labels,
                                    const engine::Workload& workload, absl::Time now) {
  if (!HasHistory(workload)) return;
  ControllerHistory& merged = controller_histories_[controller];
  if (!merged.workload) merged = {labels, NewUnclaimed()};
  merged.labels = merged.labels.Intersect(labels);
  merged.workload->DropExpired(now);  // container names need not repeat either
  merged.workload->Inherit(workload, model::Source::kOtherPods);
  merged.left = now;
}

void Namespace::ForEachControllerHistoryTime(absl::FunctionRef<void(absl::Time)> visit) const {
  for (const auto& [controller, merged] : controller_histories_) visit(merged.left);
}

void Namespace::DropControllerHistories(absl::Time left_before) {
  absl::erase_if(controller_histories_,
                 [&](const auto& entry) { return entry.second.left < left_before; });
}

size_t Namespace::CountUnclaimed() const {
  size_t count = unclaimed_histories_;
  for (const auto& [controller, merged] : controller_histories_)
    count += merged.workload->histories().size();
  return count;
}

}  // namespace vpa::recommender
