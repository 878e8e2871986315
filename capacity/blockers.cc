#include "capacity/blockers.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "capacity/pod_matcher.h"

namespace vpa::capacity {
namespace {

constexpr absl::Duration kSystemPodMinAge = absl::Hours(1);

// The disruption budgets, with the pods that each covers.
class Budgets {
 public:
  struct Entry {
    bool EverAllows() const { return budget->EverAllows(present, planned); }

    std::string_view name;
    const Budget* budget;
    int64_t present = 0;
    int64_t planned = 0;
  };

  Budgets(const Inventory& inventory, std::span<const Resident> present,
          std::span<const Resident> planned) {
    for (const auto& [key, budget] : inventory.budgets) {
      if (budget.selector) entries_.push_back({key, &budget});
    }
    std::ranges::sort(entries_, {}, &Entry::name);
    for (int id = 0; id < std::ssize(entries_); ++id) {
      const Budget& budget = *entries_[id].budget;
      if (budget.selector) matcher_.Add(id, budget.ns, *budget.selector);
    }
    const auto count = [&](std::span<const Resident> residents, int64_t Entry::* which) {
      for (const Resident& resident : residents) {
        for (const int id : Covering(*resident.pod)) entries_[id].*which += 1;
      }
    };
    count(present, &Entry::present);
    count(planned, &Entry::planned);
  }

  // In order of name. None covers a pod that is on its way out.
  Ids Covering(const Pod& pod) const {
    Ids ids = pod.terminating() ? Ids() : matcher_.Matching(pod);
    std::ranges::sort(ids);
    return ids;
  }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  PodMatcher matcher_;
};

// Collects one node's blockers.
class Checker {
 public:
  Checker(const Inventory& inventory, const Analysis& analysis, const Budgets& budgets,
          const NodeResult& result, absl::Time now, std::vector<Blocker>& found)
      : inventory_(inventory),
        options_(analysis.options),
        budgets_(budgets),
        result_(result),
        pool_(result.pool.empty() ? Pool() : analysis.pools.at(result.pool).pool),
        now_(now),
        found_(found) {}

  void CheckNode(const Verdict& verdict, bool is_empty, const std::string_view* unreadable) {
    const Node& node = *result_.node;
    if (result_.pool.empty()) Add("NotAutoscaled", "it is in no pool");
    if (pool_.scaling == Pool::Scaling::kFixed)
      Add("NotAutoscaled", "its pool has a fixed size", "autoscale the pool " + result_.pool);
    if (pool_.karpenter) {
      CheckNodePool(is_empty);
      if (node.do_not_disrupt) {
        Add("DoNotDisrupt", "it is annotated do-not-disrupt",
            absl::StrCat("take do-not-disrupt off the nodes of pool ", result_.pool));
      }
    } else if (node.scale_down_disabled) {
      Add("ScaleDownDisabledAnnotation", "it is annotated scale-down-disabled",
          absl::StrCat("take scale-down-disabled off the nodes of pool ", result_.pool));
    }
    if (unreadable != nullptr) Add("UnreadablePod", std::string(*unreadable));
    if (result_.state == NodeState::kNotStarted) Add("NotStarted", "it is still starting");
    if (verdict.resource.empty()) {
      Add("NoAllocatable", "it reports no allocatable CPU or memory");
    } else if (!verdict.under_threshold) {
      Add("NotUnderutilized",
          absl::StrFormat("%s is at %.1f%%", verdict.resource, 100 * verdict.value),
          std::string(ThresholdRemedy(node)));
    }
  }

  void CheckPod(const Resident& resident) {
    const Pod& pod = *resident.pod;
    if (!pool_.karpenter) {
      CheckForClusterAutoscaler(pod);
    } else if (now_ < pod.undisturbed_until && !pod.terminating()) {
      AddFor(pod, "DoNotDisrupt", "is annotated do-not-disrupt", "take do-not-disrupt off ");
    }
    // Karpenter evicts the DaemonSets' pods too, unless they tolerate its taint.
    if (pool_.karpenter && pod.daemon &&
        !pod.rules->Tolerates({"karpenter.sh/disrupted", "", "NoSchedule"}))
      CheckBudgets(pod);
    if (!pod.Moves()) return;
    if (!resident.unmodelled.empty())
      AddFor(pod, "UnmodelledConstraint", "depends on " + resident.unmodelled);
    CheckBudgets(pod);
  }

 private:
  void Add(std::string_view reason, std::string detail, std::string remedy = "") {
    if (std::ranges::count(found_, remedy, &Blocker::remedy) == 0)
      found_.push_back({reason, std::move(detail), std::move(remedy)});
  }

  // The pod's workload completes `remedy`.
  void AddFor(const Pod& pod, std::string_view reason, std::string_view detail,
              std::string_view remedy = "") {
    Add(reason, absl::StrCat("pod ", pod.FullName(), " ", detail),
        remedy.empty() ? "" : absl::StrCat(remedy, ShowWorkload(inventory_, pod)));
  }

  void CheckNodePool(bool is_empty) {
    const std::string name = "NodePool " + result_.pool;
    if (pool_.node_pool == nullptr) {
      if (inventory_.Has(Kind::kNodePool)) Add("NotAutoscaled", "there is no " + name);
      return;
    }
    const NodePool& own = *pool_.node_pool;
    if (own.never_consolidates) {
      Add("ConsolidationDisabled", name + " has consolidateAfter: Never",
          "set a consolidateAfter in " + name);
    }
    if (!own.policy.empty() && !is_empty) {
      Add(own.policy == "WhenEmpty" ? "ConsolidationDisabled" : "UnmodelledConstraint",
          absl::StrCat(name, " has consolidationPolicy: ", own.policy),
          "set consolidationPolicy: WhenEmptyOrUnderutilized in " + name);
    }
    if (is_empty ? own.holds_empty : own.holds_underutilized) {
      Add("NodePoolBudget", absl::StrCat("the budgets of ", name, " never allow its removal"),
          "let the budgets of " + name + " allow one node");
    }
  }

  void CheckForClusterAutoscaler(const Pod& pod) {
    constexpr std::string_view kMarkSafe = "set safe-to-evict: \"true\" on ";
    if (pod.mirror) return;
    if (inventory_.ControllerIsGone(pod)) {
      AddFor(pod, "ControllerNotFound", "has lost its " + pod.owner_kind, "delete the pods of ");
    }
    if (pod.daemon || pod.eviction == Pod::Eviction::kSafe) return;
    if (pod.owner_kind.empty()) {
      AddFor(pod, "NotReplicated", "has no controller", "give a controller to ");
    } else if (options_.skip_custom_controller_pods && !Inventory::HasBuiltInController(pod)) {
      AddFor(pod, "NotReplicated", "is controlled by a " + pod.owner_kind, kMarkSafe);
    }
    if (options_.skip_system_pods && pod.ns == "kube-system" &&
        now_ - pod.created <= kSystemPodMinAge && budgets_.Covering(pod).empty()) {
      AddFor(pod, "UnmovableKubeSystemPod", "is under an hour old and has no disruption budget",
             "give a disruption budget to ");
    }
    if (pod.eviction == Pod::Eviction::kUnsafe)
      AddFor(pod, "NotSafeToEvictAnnotation", "is annotated as not safe to evict", kMarkSafe);
    if (options_.skip_local_storage && !pod.local_volume.empty())
      AddFor(pod, "LocalStorageRequested", "has the local volume " + pod.local_volume, kMarkSafe);
  }

  // It is the API server that refuses these evictions, so no annotation helps.
  void CheckBudgets(const Pod& pod) {
    const Ids ids = budgets_.Covering(pod);
    for (const int id : ids) {
      const Budgets::Entry& entry = budgets_.entries()[id];
      if (entry.EverAllows()) continue;
      Add("NotEnoughPdb",
          absl::StrFormat("pod %s has the disruption budget %s, which never allows an eviction",
                          pod.FullName(), entry.name),
          absl::StrCat("let the disruption budget ", entry.name, " allow one eviction"));
    }
    if (ids.size() < 2) return;
    AddFor(pod, "NotEnoughPdb",
           absl::StrFormat("cannot be evicted, as it has two disruption budgets: %s and %s",
                           budgets_.entries()[ids[0]].name, budgets_.entries()[ids[1]].name),
           "leave only one disruption budget on ");
  }

  const Inventory& inventory_;
  const AnalysisOptions& options_;
  const Budgets& budgets_;
  const NodeResult& result_;
  const Pool pool_;
  const absl::Time now_;
  std::vector<Blocker>& found_;
};

}  // namespace

Blockers FindBlockers(const Inventory& inventory, const Analysis& analysis,
                      std::span<const Resident> present, std::span<const Resident> planned,
                      std::span<const Verdict> verdicts, absl::Time now) {
  const Budgets budgets(inventory, present, planned);
  std::map<std::string_view, std::string_view> unreadable;  // why, by node
  for (const Unreadable& object : inventory.unreadable)
    unreadable.emplace(object.node, object.problem);
  std::vector<std::vector<const Resident*>> residents(analysis.nodes.size());
  for (const Resident& resident : planned) {
    if (!resident.added) residents[resident.home].push_back(&resident);
  }

  Blockers blockers;
  blockers.by_node.resize(analysis.nodes.size());
  for (size_t node = 0; node < analysis.nodes.size(); ++node) {
    const NodeResult& result = analysis.nodes[node];
    Checker checker(inventory, analysis, budgets, result, now, blockers.by_node[node]);
    const bool is_empty = std::ranges::none_of(
        residents[node], [](const Resident* own) { return own->pod->Moves(); });
    checker.CheckNode(verdicts[node], is_empty, FindIn(unreadable, result.node->name));
    for (const Resident* resident : residents[node]) checker.CheckPod(*resident);
  }
  for (const Budgets::Entry& entry : budgets.entries()) {
    if (entry.present > 0 && entry.budget->disruptions_allowed <= 0 && entry.EverAllows())
      blockers.waiting_budgets.push_back(entry.name);
  }
  return blockers;
}

std::string ShowWorkload(const Inventory& inventory, const Pod& pod) {
  const std::string key = inventory.WorkloadOf(pod);
  const auto [ns, kind, name] = SplitWorkloadKey(key);
  return absl::StrCat(kind, " ", kube::FullName(ns, name));
}

}  // namespace vpa::capacity
