#include "capacity/residents.h"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace vpa::capacity {
namespace {

// Keeps an absurd HPA from filling the memory.
constexpr int64_t kMostAddedPods = 150'000;

void FindVolumes(const Inventory& inventory, Resident& resident) {
  for (const std::string& name : resident.pod->claims) {
    const Claim* claim = FindIn(inventory.claims, kube::FullName(resident.pod->ns, name));
    const Volume* volume = claim != nullptr ? FindIn(inventory.volumes, claim->volume) : nullptr;
    if (volume == nullptr) {
      resident.unmodelled =
          absl::StrCat("the persistentVolumeClaim ", name, ", whose volume is not known");
    } else if (volume->on_unknown_node) {
      resident.unmodelled = absl::StrCat("the hostPath of the persistentVolumeClaim ", name);
    } else if (std::ranges::count(resident.volumes, volume) == 0) {
      resident.volumes.push_back(volume);
    }
  }
}

// The scheduler would part such pods, and all but one would then wait for the volume for ever.
void MarkSharedVolumes(std::vector<Resident>& residents) {
  absl::flat_hash_map<const Volume*, Resident*> users;
  for (Resident& resident : residents) {
    for (const Volume* volume : resident.volumes) {
      if (!volume->one_node || resident.pod->terminating()) continue;
      const auto [first, is_new] = users.try_emplace(volume, &resident);
      if (!is_new)
        first->second->unmodelled = resident.unmodelled = "a ReadWriteOnce volume that it shares";
    }
  }
}

hpa::ByTarget HpasOf(const Inventory& inventory) {
  hpa::ByTarget hpas;
  for (const auto& [key, object] : inventory.hpas)
    hpas.Add(std::string_view(key).substr(0, key.find('/')), object);
  return hpas;
}

int64_t ReplicasAtPresentLoad(const hpa::Object& object, std::span<Resident* const> members,
                              const Targets& targets) {
  // Only the ratio of the sums matters, so each pod's containers may stand beside the others'.
  std::vector<hpa::Resize> resizes;
  for (const Resident* member : members) {
    for (const auto& [name, role, requests] : member->pod->demand.containers) {
      if (role == Container::Role::kInit) continue;
      const Target* own = FindIn(targets, name);
      const Target target = own != nullptr ? *own : Target();
      resizes.push_back(
          {name,
           {requests.cpu, requests.memory},
           {target.cpu.value_or(requests.cpu), target.memory.value_or(requests.memory)}});
    }
  }
  return hpa::React(*object.hpa, static_cast<int32_t>(members.size()), object.utilization, resizes);
}

struct Scaled {
  const hpa::Object* hpa;
  const WorkloadSize* size;
  std::vector<Resident*> members;
};

// Those that an HPA takes away lose their `pod`.
void Rescale(Scaled& scaled, Scenario scenario, std::vector<Resident>& added,
             Population& population) {
  auto& [object, size, members] = scaled;
  // A StatefulSet gives up its highest ordinals, and a ReplicaSet its newest pods.
  std::ranges::sort(members, {}, [](const Resident* own) {
    const Pod& pod = *own->pod;
    return std::tuple(pod.owner_kind == "StatefulSet" ? absl::InfinitePast() : pod.created,
                      pod.name.size(), std::string_view(pod.name));
  });
  const int64_t present = std::ssize(members);
  const int64_t reacted =
      scenario == kToday ? present : ReplicasAtPresentLoad(*object, members, size->targets);
  const int64_t peak = scenario == kToday ? size->peak_today : size->peak_after;
  const int64_t after = std::max(reacted, std::min<int64_t>(peak, object->hpa->max));
  if (after != present) ++(peak > 0 ? population.at_peak : population.at_present_load);
  for (int64_t i = after; i < present; ++i) members[i]->pod = nullptr;
  for (int64_t i = present; i < after && std::ssize(added) < kMostAddedPods; ++i) {
    Resident& replica = added.emplace_back(*members[i % present]);
    replica.added = true;
    // It gets volumes of its own, wherever it runs.
    if (replica.pod->owner_kind == "StatefulSet") replica.volumes.clear();
  }
}

}  // namespace

std::vector<Resident> FindResidents(const Inventory& inventory, absl::Time now,
                                    Analysis& analysis) {
  absl::flat_hash_map<std::string_view, int> index;
  for (const NodeResult& result : analysis.nodes)
    index.try_emplace(result.node->name, index.size());
  std::vector<std::tuple<int, std::string_view, const Pod*>> sorted;
  int64_t strays = 0;
  for (const auto& [key, pod] : inventory.pods) {
    const bool waits = pod.unschedulable && pod.Moves();
    if ((pod.node.empty() && !waits) || pod.finished || now > pod.overdue) continue;
    const int* home = waits ? &kNowhere : FindIn(index, pod.node);
    strays += home == nullptr ? 1 : 0;
    if (home == nullptr) continue;
    const bool expendable = pod.priority && *pod.priority < analysis.options.priority_cutoff &&
                            (waits || !analysis.nodes[*home].node->IsKarpenters());
    if (!expendable) sorted.emplace_back(*home, key, &pod);
  }
  std::ranges::sort(sorted);
  if (strays > 0) {
    analysis.notes.push_back(
        absl::StrCat("Left out ", Count(strays, "pod"), " on unlisted nodes."));
  }

  std::vector<Resident> residents;
  residents.reserve(sorted.size());
  for (const auto& [home, key, pod] : sorted) {
    residents.push_back({.pod = pod,
                         .home = home,
                         .requests = pod->demand.Total(),
                         .added = home == kNowhere,
                         .unmodelled = pod->unmodelled});
    FindVolumes(inventory, residents.back());
    if (!inventory.Has(Kind::kNamespace) &&
        std::ranges::any_of(pod->terms, &PodTerm::NeedsNamespaceLabels)) {
      residents.back().unmodelled = "a namespaceSelector, and the namespaces are not known";
    }
  }
  // Such a pod may be waiting for something other than room.
  std::erase_if(residents,
                [](const Resident& own) { return own.added && !own.unmodelled.empty(); });
  MarkSharedVolumes(residents);
  return residents;
}

Population Resize(const Inventory& inventory, const std::vector<Resident>& present,
                  const Sizes& sizes, Scenario scenario) {
  Population population = {.residents = present};
  const hpa::ByTarget hpas = HpasOf(inventory);
  std::map<std::string_view, Scaled> scaled;  // by workload
  for (Resident& resident : population.residents) {
    const Pod& pod = *resident.pod;
    auto found = sizes.workloads.find(inventory.Grandparent(pod));
    if (found == sizes.workloads.end())
      found = sizes.workloads.find(WorkloadKey(pod.ns, pod.owner_kind, pod.owner_name));
    if (found == sizes.workloads.end()) continue;
    const auto& [workload, size] = *found;
    const auto [ns, kind, name] = SplitWorkloadKey(workload);
    if (const hpa::Object* object = hpas.Find(ns, kind, name);
        object != nullptr && !pod.terminating()) {
      scaled.try_emplace(workload, Scaled{object, &size})
          .first->second.members.push_back(&resident);
    }
    if (scenario == kToday || size.targets.empty()) continue;
    const Resources before = std::exchange(resident.requests, pod.demand.Total(&size.targets));
    resident.grows = !resident.requests.ShortIn(before).empty();
    population.resized_pods += resident.added ? 0 : 1;
  }
  std::vector<Resident> added;
  for (auto& [workload, own] : scaled) Rescale(own, scenario, added, population);
  std::erase_if(population.residents, [](const Resident& own) { return own.pod == nullptr; });
  std::ranges::move(added, std::back_inserter(population.residents));
  return population;
}

}  // namespace vpa::capacity
