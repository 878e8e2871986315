#include "recommender/cluster/namespace.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "kube/labels.h"
#include "policy/recommend.h"

namespace vpa::recommender {
namespace {

constexpr int kKeepGonePodsLoops = 3;

bool Contains(const VpaList& vpas, const Vpa* vpa) { return std::ranges::count(vpas, vpa) > 0; }

// Whether `heir` selects all of `donor`'s pods and has had none of them, so that the whole of the
// donor's history is new to it and applies to it.
bool MayInherit(const Vpa& heir, const Vpa& donor) {
  return std::ranges::all_of(donor.workload.pods(), [&](const model::Pod* pod) {
    const PodGroup& group = *AsTracked(pod).group;
    return !Contains(group.vpas, &heir) && heir.selector->Matches(group.pod_template.labels);
  });
}

bool HasHistory(const model::Workload& workload) {
  return std::ranges::any_of(workload.histories(),
                             [](const auto& history) { return !history->empty(); });
}

}  // namespace

bool Namespace::empty() const {
  return pods_.empty() && vpas_.empty() && controller_histories_.empty();
}

TrackedPod& Namespace::UpdatePod(PodObject object, absl::Time now) {
  TrackedPod* pod = pods_.Find(object.name);
  if (pod == nullptr) pod = &pods_.Add(std::make_unique<TrackedPod>(object.name));
  const bool returns = pod->gone();
  if (returns) {
    if (pod->gone_for > 0) pod->LeaveAll();  // a loop has missed it, so it starts afresh
    pod->gone_for = -1;
    std::erase(gone_, pod);
  }
  pod->requests = std::move(object.requests);
  pod->SetRunning(!object.finished);
  if (pod->group == nullptr || pod->group->pod_template != object.pod_template) {
    PodGroup& group = FindOrAddGroup(std::move(object.pod_template), object.family);
    if (pod->group != nullptr) {
      for (Vpa* vpa : pod->group->vpas) {
        if (!Contains(group.vpas, vpa)) pod->Leave(vpa->workload);
      }
      LeaveGroup(*pod, now);
    }
    pod->group = &group;
    group.pods.push_back(pod);
  } else if (!returns) {
    return *pod;
  }
  Feed(*pod);
  return *pod;
}

void Namespace::MarkGone(TrackedPod& pod) {
  if (pod.gone()) return;
  pod.gone_for = 0;
  pod.SetRunning(false);
  gone_.push_back(&pod);
  for (Vpa* vpa : pod.group->vpas) vpa->workload.MarkChanged();
}

void Namespace::ForgetGonePods(absl::Time now) {
  std::erase_if(gone_, [&](TrackedPod* pod) {
    if (++pod->gone_for <= kKeepGonePodsLoops) return false;
    LeaveGroup(*pod, now);
    pods_.Erase(*pod);
    return true;
  });
}

Vpa& Namespace::AddVpa(std::string_view name) {
  return vpas_.Add(std::make_shared<Vpa>(name_, name, options_.model));
}

void Namespace::RemoveVpa(Vpa& vpa, absl::Time now) {
  absl::flat_hash_set<PodGroup*> groups;
  for (const model::Pod* pod : vpa.workload.pods()) groups.insert(AsTracked(pod).group);
  // Where another VPA has all the same pods, that one has the history.
  const bool shared = !groups.empty() && std::ranges::all_of(groups, [](const PodGroup* group) {
    return group->vpas.size() > 1;
  });
  if (vpa.selector && !shared) {
    std::vector<kube::Labels::Pair> required;
    vpa.selector->ForEachRequiredLabel(
        [&](std::string_view key, std::string_view value) { required.emplace_back(key, value); });
    kube::Labels labels =
        groups.empty() ? kube::Labels(required) : (*groups.begin())->pod_template.labels;
    for (const PodGroup* group : groups) labels = labels.Intersect(group->pod_template.labels);
    MergeIntoController(model::StableHash(vpa.name), labels, vpa.workload, now);
  }
  for (PodGroup* group : groups) {
    VpaList rest = group->vpas;
    rest.erase(std::ranges::find(rest, &vpa));
    SetVpas(*group, std::move(rest));
  }
  if (vpa.selector) index_.Remove(vpa);
  vpas_.Erase(vpa);
}

void Namespace::SetSelector(Vpa& vpa, std::optional<kube::Selector> selector) {
  if (vpa.selector) index_.Remove(vpa);
  vpa.selector = std::move(selector);
  if (vpa.selector) index_.Add(vpa);
  vpa.selector_is_new = selectors_changed_ = true;
}

void Namespace::SetSettings(Vpa& vpa, policy::Settings settings) {
  const bool followed_sidecars = FollowsSidecars(vpa);
  vpa.settings = std::move(settings);
  policy::Prepare(vpa.workload, vpa.settings, options_.policy);
  if (followed_sidecars == FollowsSidecars(vpa)) return;
  absl::flat_hash_set<const PodGroup*> groups;
  for (const model::Pod* pod : vpa.workload.pods()) groups.insert(AsTracked(pod).group);
  for (const PodGroup* group : groups) {
    if (group->pod_template.sidecars == 0) continue;
    for (TrackedPod* pod : group->pods) Feed(*pod);
  }
  for (const PodGroup* group : groups) {
    for (const std::string& name : group->pod_template.containers) {
      if (model::History* history = vpa.workload.Find(name)) history->Retire();
    }
  }
}

bool Namespace::FollowsSidecars(const Vpa& vpa) const {
  return policy::PolicyOf(vpa.settings, options_.policy) == policy::Policy::kAdaptive;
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
    if (std::exchange(vpa->selector_is_new, false) && vpa->selector) vpa->ever_linked = true;
  }
}

// Gives each VPA the history of the pods that it is about to gain.
void Namespace::HandOverHistory(const Moves& moves) {
  struct Legacy {
    std::unique_ptr<model::Workload> workload;
    absl::flat_hash_set<const Vpa*> donors;
  };
  absl::flat_hash_map<Vpa*, Legacy> legacies;
  const auto give = [&](Vpa* heir, const model::Workload& donor) {
    std::unique_ptr<model::Workload>& workload = legacies[heir].workload;
    if (!workload) workload = std::make_unique<model::Workload>(options_.model);
    workload->Inherit(donor, model::Source::kOtherPods);
  };

  absl::erase_if(controller_histories_, [&](const auto& entry) {
    bool taken = false;
    for (Vpa* heir : index_.Matching(entry.second->labels)) {
      if (!heir->selector_is_new) continue;
      give(heir, entry.second->workload);
      taken = true;
    }
    return taken;
  });
  for (const auto& [group, vpas] : moves) {
    for (Vpa* heir : vpas) {
      if (Contains(group->vpas, heir)) continue;
      if (group->unclaimed) give(heir, *group->unclaimed);
      auto& donors = legacies[heir].donors;
      if (std::ranges::any_of(group->vpas, [&](const Vpa* vpa) { return donors.contains(vpa); })) {
        continue;
      }
      const auto* const donor = std::ranges::find_if(
          group->vpas, [&](const Vpa* vpa) { return MayInherit(*heir, *vpa); });
      if (donor == group->vpas.end()) continue;
      donors.insert(*donor);
      give(heir, (*donor)->workload);
    }
  }
  for (const auto& [heir, legacy] : legacies) {
    // A VPA that has had no selector has only its checkpoints, which are of these same pods.
    const auto source = heir->ever_linked ? model::Source::kOtherPods : model::Source::kSamePods;
    if (legacy.workload) heir->workload.Inherit(*legacy.workload, source);
  }
}

PodGroup& Namespace::FindOrAddGroup(PodTemplate pod_template, uint64_t family) {
  if (PodGroup* group = groups_.Find(pod_template)) return *group;
  PodGroup& group = groups_.Add(std::make_unique<PodGroup>(std::move(pod_template), family));
  SetVpas(group, index_.Matching(group.pod_template.labels));
  return group;
}

void Namespace::LeaveGroup(TrackedPod& pod, absl::Time now) {
  PodGroup& group = *std::exchange(pod.group, nullptr);
  if (group.unclaimed) pod.Leave(*group.unclaimed);
  std::erase(group.pods, &pod);
  if (!group.pods.empty()) return;
  if (group.unclaimed) {
    const kube::Labels& labels = group.pod_template.labels;
    MergeIntoController(group.family != 0 ? group.family : model::StableHash(labels.packed()),
                        labels, *group.unclaimed, now);
    unclaimed_histories_ -= group.pod_template.WithoutSidecars().size();
  }
  groups_.Erase(group);
}

void Namespace::Feed(TrackedPod& pod) {
  const PodGroup& group = *pod.group;
  const PodTemplate& own = group.pod_template;
  for (Vpa* vpa : group.vpas) {
    pod.Join(vpa->workload, FollowsSidecars(*vpa) ? own.containers : own.WithoutSidecars());
  }
  if (group.unclaimed) pod.Join(*group.unclaimed, own.WithoutSidecars());
}

void Namespace::SetVpas(PodGroup& group, VpaList vpas) {
  // With no containers its pods would join nothing, and RemoveVpa could not find the group.
  if (group.pod_template.WithoutSidecars().empty()) return;
  for (Vpa* vpa : group.vpas) {
    if (Contains(vpas, vpa)) continue;
    for (TrackedPod* pod : group.pods) pod->Leave(vpa->workload);
  }
  group.vpas = std::move(vpas);
  const bool unclaimed = group.vpas.empty() && !options_.memory_saver && !options_.Ignores(name_);
  if (unclaimed && !group.unclaimed) {
    group.unclaimed = std::make_unique<model::Workload>(options_.model);
    unclaimed_histories_ += group.pod_template.WithoutSidecars().size();
  } else if (!unclaimed && group.unclaimed) {
    group.unclaimed.reset();
    unclaimed_histories_ -= group.pod_template.WithoutSidecars().size();
  }
  for (TrackedPod* pod : group.pods) Feed(*pod);
}

// One controller's revisions and runs are folded together, so that labels that never repeat cost
// nothing. The controller's selector still matches the labels that they share.
void Namespace::MergeIntoController(uint64_t family, const kube::Labels& labels,
                                    const model::Workload& workload, absl::Time now) {
  if (!HasHistory(workload)) return;
  std::unique_ptr<ControllerHistory>& remains = controller_histories_[family];
  if (!remains) {
    remains = std::make_unique<ControllerHistory>(options_.model);
    remains->labels = labels;
  }
  remains->labels = remains->labels.Intersect(labels);
  remains->workload.DropExpired(now);  // container names need not repeat either
  remains->workload.Inherit(workload, model::Source::kOtherPods);
  remains->left = now;
}

void Namespace::ForEachControllerHistoryTime(absl::FunctionRef<void(absl::Time)> visit) const {
  for (const auto& [family, remains] : controller_histories_) visit(remains->left);
}

void Namespace::DropControllerHistories(absl::Time left_before) {
  absl::erase_if(controller_histories_,
                 [&](const auto& entry) { return entry.second->left < left_before; });
}

size_t Namespace::CountUnclaimed() const {
  size_t count = unclaimed_histories_;
  for (const auto& [family, remains] : controller_histories_)
    count += remains->workload.histories().size();
  return count;
}

}  // namespace vpa::recommender
