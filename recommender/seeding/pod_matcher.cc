#include "recommender/seeding/pod_matcher.h"

#include <optional>
#include <utility>

namespace vpa::recommender {
namespace {

// VPAs and pods looked at.
constexpr size_t kWorkInOneStep = 2000;

}  // namespace

PodMatcher::PodMatcher(const usage::PodCatalog& catalog, std::vector<std::weak_ptr<Vpa>> vpas)
    : catalog_(catalog), vpas_(std::move(vpas)), next_pod_(catalog.pods.begin()) {
  targets_.reserve(vpas_.size());
}

bool PodMatcher::Step(const Namespace* ns) {
  for (size_t work = 0; work < kWorkInOneStep;) {
    if (targets_.size() < vpas_.size()) {
      work += IndexNextVpa();
    } else if (next_pod_ != catalog_.pods.end()) {
      work += MatchPod((next_pod_++)->first, ns);
    } else {
      return true;
    }
  }
  return false;
}

size_t PodMatcher::IndexNextVpa() {
  const auto id = static_cast<int>(targets_.size());
  Target& target = targets_.emplace_back();
  const std::shared_ptr<Vpa> vpa = vpas_[id].lock();
  if (!vpa || !vpa->selector()) return 1;
  ids_[vpa.get()] = id;
  index_.Add(id, vpa->object().target.name, *vpa->selector());
  for (const model::Pod* pod : vpa->workload().pods()) {
    const std::optional<usage::Owner> owner = catalog_.TopOwnerOf(pod->name());
    if (owner && target.owners.insert(*owner).second) index_.AddOwner(id, *owner);
  }
  return 1 + vpa->workload().pods().size();
}

size_t PodMatcher::MatchPod(std::string_view pod, const Namespace* ns) {
  std::vector<int> claimants;
  size_t work = 1;
  if (const TrackedPod* live = ns != nullptr ? ns->FindPod(pod) : nullptr) {
    work += live->group->vpas.size();
    for (const Vpa* vpa : live->group->vpas) {
      const auto found = ids_.find(vpa);
      if (found != ids_.end()) claimants.push_back(found->second);
    }
  } else {
    claimants = index_.CandidatesFor(catalog_, pod);
    work += claimants.size();
    std::erase_if(claimants, [&](int id) { return !Claims(id, pod); });
  }
  for (const int id : claimants) targets_[id].pods.push_back(pod);
  if (!claimants.empty()) ++matched_pods_;
  return work;
}

bool PodMatcher::Claims(int id, std::string_view pod) const {
  const std::shared_ptr<Vpa> vpa = vpas_[id].lock();
  if (!vpa || !vpa->selector()) return false;
  // kube-state-metrics does not say that a custom resource owns, say, a StatefulSet.
  const std::optional<usage::Owner> owner = catalog_.TopOwnerOf(pod);
  return (owner && targets_[id].owners.contains(*owner)) ||
         catalog_.BelongsTo(
             pod, {std::string(vpa->object().target.kind), std::string(vpa->object().target.name)},
             *vpa->selector());
}

}  // namespace vpa::recommender
