#include "capacity/fit.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "capacity/pools.h"
#include "capacity/scale_annotations.h"
#include "kube/object_meta.h"

namespace vpa::capacity {
namespace {

// 0 is no limit.
void Tighten(int64_t& limit, int64_t other) {
  if (other > 0 && (limit == 0 || other < limit)) limit = other;
}

}  // namespace

Fit::Fit(const Inventory& inventory, absl::Time now)
    : inventory_(inventory), daemon_sets_(inventory.daemon_sets) {
  // By node: mirror pods, and the DaemonSet pods that are there now.
  absl::flat_hash_map<std::string_view, std::pair<Resources, Resources>> present;
  for (const auto& [key, pod] : inventory.pods) {
    if (!pod.finished && pod.mirror) {
      present[pod.node].first.Add(pod.demand.Total());
    } else if (!pod.finished && pod.daemon) {
      present[pod.node].second.Add(pod.demand.Total());
    }
    if (!pod.pending) continue;
    for (const std::string& workload :
         {inventory.Grandparent(pod), WorkloadKey(pod.ns, pod.owner_kind, pod.owner_name)}) {
      if (IsNewer(pod, NewestPendingPod(workload))) newest_pending_[workload] = key;
    }
  }
  for (const auto& [name, node] : inventory.nodes) {
    if (node.cordoned || node.State(now) != NodeState::kReady) continue;
    candidates_.push_back({"node " + name, node});
  }
  const size_t live = candidates_.size();
  AddTemplates();
  for (size_t i = 0; i < candidates_.size(); ++i) {
    auto& [name, node, daemons] = candidates_[i];
    for (const auto& [key, set] : inventory.daemon_sets) {
      if (set.rules.Objection(node).empty()) daemons.Add(set.requests);
    }
    if (i >= live) continue;
    daemons.RaiseTo(present[node.name].second);
    daemons.Add(present[node.name].first);
  }
  std::ranges::sort(candidates_, {}, &Candidate::name);
  for (const auto& [key, range] : inventory.limit_ranges) {
    LimitRange& limits = limits_[range.ns];
    Tighten(limits.container.cpu, range.container.cpu);
    Tighten(limits.container.memory, range.container.memory);
    Tighten(limits.pod.cpu, range.pod.cpu);
    Tighten(limits.pod.memory, range.pod.memory);
  }
}

// A template overstates what a real node has left, so it stands only for a pool without one.
void Fit::AddTemplates() {
  const Pools pools = Pools::Of(inventory_);
  absl::flat_hash_set<std::string_view> represented;
  for (const Candidate& candidate : candidates_) {
    const auto pool = pools.of_node.find(&inventory_.nodes.at(candidate.node.name));
    if (pool != pools.of_node.end()) represented.insert(pool->second);
  }
  for (const auto* sets :
       {&inventory_.machine_sets, &inventory_.capi_sets, &inventory_.capi_deployments}) {
    for (const auto& [key, set] : *sets) {
      if (!set.deployment.empty() || represented.contains(set.name) ||
          !SizeOf(inventory_, set).bounds) {
        continue;
      }
      if (std::optional<Node> node = TemplateNode(set)) {
        candidates_.push_back({"the template of pool " + set.name, *std::move(node)});
      }
    }
  }
}

const Pod* Fit::NewestPendingPod(std::string_view workload) const {
  const std::string* name = FindIn(newest_pending_, workload);
  return name != nullptr ? FindIn(inventory_.pods, *name) : nullptr;
}

const std::vector<Space>& Fit::SpacesFor(const Pod& pod) {
  // A DaemonSet's pod is pinned to one node, and is itself part of the overhead.
  std::string owner = pod.owner_kind == "DaemonSet" ? kube::FullName(pod.ns, pod.owner_name) : "";
  const DaemonSet* own = FindIn(daemon_sets_, owner);
  const bool daemon = own != nullptr;
  const NodeRules& rules = daemon ? own->rules : *pod.rules;
  const Resources total = pod.demand.Total();
  Resources devices = {.others = total.others};
  // Templates seldom say how large their disk is.
  std::erase_if(devices.others, [](const auto& one) { return one.first == "ephemeral-storage"; });

  std::string key;
  for (const auto& [name, amount] : devices.others) absl::StrAppend(&key, " ", name, "=", amount);
  const auto [entry, is_new] =
      spaces_.try_emplace({daemon ? nullptr : pod.rules, std::move(owner), std::move(key)});
  std::vector<Space>& spaces = entry->second;
  if (!is_new) return spaces;
  for (const auto& [name, node, daemons] : candidates_) {
    const int64_t cpu =
        node.allocatable.cpu - std::max<int64_t>(0, daemons.cpu - (daemon ? total.cpu : 0));
    const int64_t memory = node.allocatable.memory -
                           std::max<int64_t>(0, daemons.memory - (daemon ? total.memory : 0));
    const auto beats = [&](const Space& space) {
      return space.cpu >= cpu && space.memory >= memory;
    };
    if (std::ranges::any_of(spaces, beats) || !devices.ShortIn(node.allocatable).empty() ||
        !rules.Objection(node).empty()) {
      continue;
    }
    std::erase_if(spaces,
                  [&](const Space& space) { return space.cpu <= cpu && space.memory <= memory; });
    spaces.push_back({name, cpu, memory});
  }
  return spaces;
}

bool Fit::HasSameRoomAs(const Fit& other) const {
  return candidates_ == other.candidates_ && daemon_sets_ == other.daemon_sets_ &&
         limits_ == other.limits_;
}

LimitRange Fit::LimitsOf(std::string_view ns) const {
  const auto found = limits_.find(ns);
  return found == limits_.end() ? LimitRange() : found->second;
}

}  // namespace vpa::capacity
