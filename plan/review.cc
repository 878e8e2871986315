// Holds a change back for review if the cluster would refuse or undo it.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "explain/units.h"
#include "plan/decide.h"

namespace vpa::plan {
namespace {

using model::Amount;
using model::kResourceNames;
using model::kResources;
using model::Resource;

constexpr std::string_view kQosNames[] = {"BestEffort", "Burstable", "Guaranteed"};
// Of the largest node; its DaemonSets need the rest.
constexpr double kNodeShare = 0.9;

// The sums of a pod, today and with the change.
struct PodSums {
  explicit PodSums(const Workload& workload) {
    for (const Container& container : workload.containers) {
      for (const Part part : kParts) {
        for (const Resource resource : kResources) {
          before[part][resource] += std::max<Amount>(container.before[part][resource], 0);
          after[part][resource] += std::max<Amount>(
              (container.injected ? container.before : container.after)[part][resource], 0);
        }
      }
    }
  }
  bool Raises(Part part, Resource resource) const {
    return after[part][resource] > before[part][resource];
  }

  Resources before = {};
  Resources after = {};
};

class Reviewer {
 public:
  Reviewer(const Cluster& cluster, const Subject& subject, Workload& workload)
      : cluster_(cluster), subject_(subject), workload_(workload), pod_(workload) {}

  // Takes what a safe change needs out of the quotas of `ns`.
  void Run(Namespace& ns) {
    CheckOwners();
    CheckClass();
    CheckLimitRange(ns.limit_range);
    CheckUnreadKinds();
    CheckNodeSize();
    for (const recommender::Quota& quota : ns.quotas) CheckQuota(quota);
    if (!workload_.reasons.empty()) {
      workload_.status = Status::kReview;
      return;
    }
    for (recommender::Quota& quota : ns.quotas) {
      if (!quota.Covers(subject_.scopes)) continue;
      for (const Part part : kParts) {
        for (const Resource resource : kResources)
          quota.used[part][resource] += model::ToAmount(Growth(part, resource));
      }
    }
  }

 private:
  template <typename... Parts>
  void Hold(const Parts&... parts) {
    std::string reason = absl::StrCat(parts...);
    if (std::ranges::count(workload_.reasons, reason) == 0)
      workload_.reasons.push_back(std::move(reason));
  }

  void CheckOwners() {
    if (!subject_.managed_by.empty())
      Hold(subject_.managed_by, " would undo an edit here; make the change there.");
    if (!subject_.vpa.empty() && subject_.settings.update_mode != engine::UpdateMode::kOff) {
      Hold("VPA ", subject_.vpa, " sets its pods' requests, so the template's have no effect.");
      workload_.planned = workload_.requested;
    }
    if (subject_.on_delete)
      Hold("Its update strategy is OnDelete, so a pod changes only when you delete it.");
    for (const Resource resource : kResources) {
      const auto activates_hpa = [&](const Container& own) {
        return own.before[kRequests][resource] < 0 && own.after[kRequests][resource] > 0 &&
               subject_.hpa->TargetFor(own.name, resource) > 0;
      };
      if (!subject_.hpa || std::ranges::none_of(workload_.containers, activates_hpa)) continue;
      Hold("HPA ", subject_.hpa->name,
           " does nothing without that request, and will start to scale it.");
    }
    if (subject_.has_pod_level_resources) {
      Hold("Its pods have resources of their own, which are what a node sets aside.");
      workload_.planned = workload_.requested;
    }
  }

  void CheckClass() {
    const Qos before = QosOf(subject_, workload_.containers, &Container::before);
    const Qos after = QosOf(subject_, workload_.containers, &Container::after);
    if (before == after) return;
    Hold("Its pods go from ", kQosNames[static_cast<int>(before)], " to ",
         kQosNames[static_cast<int>(after)],
         before == Qos::kBestEffort ? ", and then need room on a node." : ".");
  }

  void CheckLimitRange(const LimitRange& range) {
    for (const Resource resource : kResources) {
      const auto over = [](const Resources& own, Resource r, Amount most) {
        return most > 0 && std::max(own[kRequests][r], own[kLimits][r]) > most;
      };
      const bool needs_limit = range.default_limit[resource] > 0 || range.max_ratio[resource] > 0 ||
                               range.pod_max[resource] > 0;
      bool refused = over(pod_.after, resource, range.pod_max[resource]) ||
                     pod_.after[kRequests][resource] < range.pod_min[resource];
      for (const Container& container : workload_.containers) {
        if (container.injected || !container.changes()) continue;
        refused |= over(container.after, resource, range.max[resource]) ||
                   (needs_limit && DropsLimit(container, resource));
      }
      if (refused) Hold("A LimitRange does not allow its new ", kResourceNames[resource], ".");
    }
  }

  static bool DropsLimit(const Container& container, Resource resource) {
    return container.before[kLimits][resource] > 0 && container.after[kLimits][resource] < 0;
  }

  void CheckUnreadKinds() {
    if (!cluster_.saw_limit_ranges)
      Hold("LimitRanges could not be read, and one may refuse the new pods.");
    const bool can_have_hpa = subject_.kind != "DaemonSet" && subject_.kind != "CronJob";
    for (const Resource resource : kResources) {
      const Amount request = pod_.after[kRequests][resource];
      if (!cluster_.saw_hpas && can_have_hpa && request < pod_.before[kRequests][resource]) {
        Hold("HPAs could not be read, and one would answer a cut with more pods.");
      }
      if (!cluster_.saw_quotas &&
          (pod_.Raises(kRequests, resource) || pod_.Raises(kLimits, resource))) {
        Hold("Quotas could not be read, and one may refuse larger pods.");
      }
    }
  }

  void CheckNodeSize() {
    for (const Resource resource : kResources) {
      const Amount request = pod_.after[kRequests][resource];
      const Amount node = cluster_.largest_node[resource];
      if (node > 0 && pod_.Raises(kRequests, resource) &&
          static_cast<double>(request) > kNodeShare * static_cast<double>(node)) {
        Hold("A pod with ", explain::FormatAmount(resource, request), " of ",
             kResourceNames[resource], " may fit no node; the largest has ",
             explain::FormatAmount(resource, node), ".");
      }
    }
  }

  // What its pods take beyond today's, when they are most.
  double Growth(Part part, Resource resource) const {
    const bool scaled = workload_.scaling && workload_.scaling->outlook;
    const hpa::Outlook outlook = scaled ? *workload_.scaling->outlook : hpa::Outlook();
    const auto present =
        static_cast<double>(subject_.kind == "CronJob" ? subject_.pods : subject_.replicas);
    const double after = static_cast<double>(pod_.after[part][resource]) *
                         (scaled ? outlook.next.most : std::max(present, 1.0));
    const auto before = static_cast<double>(pod_.before[part][resource]);
    // A peak that takes no more than it does today is not this change's doing.
    return after <= before * (scaled ? outlook.today.most : std::max(present, 1.0))
               ? 0
               : after - before * present;
  }

  void CheckQuota(const recommender::Quota& quota) {
    if (!quota.Covers(subject_.scopes)) return;
    for (const Part part : kParts) {
      for (const Resource resource : kResources) {
        if (quota.hard[part][resource] < 0) continue;
        const auto drops = [&](const Container& own) { return DropsLimit(own, resource); };
        if (part == kLimits && std::ranges::any_of(workload_.containers, drops)) {
          Hold("ResourceQuota ", quota.name, " refuses pods with no ", kResourceNames[resource],
               " limit.");
        }
        const double growth = Growth(part, resource);
        // Even smaller pods need room, if the first must start before any stops.
        const int32_t extra =
            growth > 0 ? subject_.surge : static_cast<int32_t>(subject_.must_surge);
        const Amount needed =
            model::ToAmount(growth + static_cast<double>(pod_.after[part][resource]) * extra);
        const Amount room =
            std::max<Amount>(quota.hard[part][resource] - quota.used[part][resource], 0);
        if (needed <= room) continue;
        Hold("ResourceQuota ", quota.name, " has ", explain::FormatAmount(resource, room), " of ",
             kPartNames[part], ".", kResourceNames[resource], " left, and its rollout needs ",
             explain::FormatAmount(resource, needed), ".");
      }
    }
  }

  const Cluster& cluster_;
  const Subject& subject_;
  Workload& workload_;
  const PodSums pod_;
};

}  // namespace

void Review(const Cluster& cluster, Plan& plan) {
  const auto rank = [&](const Workload& own) {
    return std::tuple(own.risks.empty(), own.status, -std::abs(plan.prices.Monthly(own.Saving())));
  };
  // Those at risk get a quota's room first.
  std::vector<size_t> order(plan.workloads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return rank(plan.workloads[i]); });
  auto namespaces = cluster.namespaces;
  for (const size_t i : order) {
    Workload& workload = plan.workloads[i];
    if (workload.status == Status::kSafe)
      Reviewer(cluster, cluster.subjects[i], workload).Run(namespaces[workload.ns]);
  }
  std::ranges::stable_sort(plan.workloads, {}, rank);
}

}  // namespace vpa::plan
