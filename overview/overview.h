// Requests beside recommendations and their reasons: what status, explain and report show.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "explain/explanation.h"
#include "model/resource.h"
#include "overview/scaling.h"
#include "policy/settings.h"

namespace vpa::overview {

// A target within this fraction of the request fits it.
inline constexpr double kTolerance = 0.1;
// An OOM kill is a risk for this long.
inline constexpr absl::Duration kRecentKill = absl::Hours(24);

// One resource of one container, in millicores or bytes.
struct Sizing {
  // The mean over its pods, which is 0 if they request none. Empty if no pod is known.
  std::optional<model::Amount> request;
  model::Amount counted_requests = 0;  // the sum over Container::counted_pods
  // From the VPA's status.
  std::optional<model::Amount> published;
  std::optional<model::Amount> lower;
  std::optional<model::Amount> upper;
  std::optional<model::Amount> uncapped;
  // From the server.
  std::optional<model::Amount> live;
  // What the guards make of the target, if that is something else: the guard and its value.
  std::optional<engine::Adjustment> safe;
  std::string bound_by;  // the quota, if that is the guard
  // As in engine::ResourceAdvice.
  model::Amount higher_limit = 0;
  // As engine::Advice::scaling, if an HPA divides by this request.
  engine::Step scaling = engine::Step::kEstimate;
  // What each policy that is not in use makes of the same checkpoint.
  std::vector<std::pair<policy::Kind, model::Amount>> alternatives;

  std::optional<model::Amount> target() const { return published ? published : live; }
  // From request to target, as a fraction. Empty without both, or with a request of 0.
  std::optional<double> Change() const;
  // Verdicts and totals go by these two.
  std::optional<model::Amount> safe_target() const { return safe ? safe->target : target(); }
  std::optional<double> SafeChange() const;
};

// In the order that they are listed.
enum class Verdict : uint8_t { kOomKilled, kNeedsMore, kCanShrink, kFits, kUnknown };
// "oom_killed", "needs_more", "can_shrink", "fits" or "unknown".
std::string_view NameOf(Verdict verdict);
inline bool IsRisk(Verdict verdict) { return verdict <= Verdict::kNeedsMore; }

struct Container {
  std::string name;
  int64_t pods = 0;
  // Those that count in totals: a pod that several VPAs select counts under the first.
  int64_t counted_pods = 0;
  // What an HPA will make of each of those, once they have the safe targets.
  double replica_factor = 1;
  model::PerResource<Sizing> resources;
  // From the server, or recomputed from a checkpoint. Empty with neither.
  std::optional<explain::Container> reasons;
  // Those that the history or a pod's status shows, oldest first.
  std::vector<absl::Time> kills;

  // Null if there are none.
  const explain::Resource* ReasonsFor(model::Resource resource) const;
  // Whether there are reasons, and they lead to the target.
  bool IsExplained(model::Resource resource) const;
  // The guard that changed the target or finds it unsafe; kEstimate if there is none.
  engine::Step GuardOf(model::Resource resource) const;
  // The lower of the two resources'.
  std::optional<double> Confidence() const;
  // Whether its targets are only the floors that a container gets before its first sample.
  bool IsUnmeasured() const;
  // Adds a kill unless it is known.
  void NoteKill(absl::Time time);
  // Notes their kills too.
  void SetReasons(explain::Container own);
  Verdict Judge(absl::Time now) const;
};

struct Workload {
  std::string ns;
  std::string name;    // of its VPA
  std::string target;  // "Deployment/web"
  std::string update_mode;
  std::string problem;  // with the target
  // Behind the containers' reasons.
  policy::Kind policy = {};
  std::optional<policy::Risk> risk;   // if the policy uses one
  bool live = false;                  // the reasons are the server's
  std::vector<Container> containers;  // sorted by name
  std::optional<Scaling> scaling;     // if an HPA depends on its requests
  // Why `snug plan` would not take its change as safe, for a VPA whose targets a person applies.
  std::vector<std::string> held_back;

  Container& FindOrAdd(std::string_view container);
};

struct Overview {
  absl::Time now;
  std::string ns;                   // empty: all
  std::vector<Workload> workloads;  // sorted by namespace and name
  // What could not be read, and what is missing for it.
  std::vector<std::string> gaps;
  // Running or pending pods that no VPA selects, and of which nothing is shown.
  int64_t pods_without_vpa = 0;
  // What `snug plan` finds without any usage, in the workloads that have no VPA.
  struct Risk {
    std::string ns;
    std::string workload;  // "Deployment/web"
    std::vector<std::string> risks;
  };
  std::vector<Risk> risks_without_vpa;

  // Does nothing if `why` is OK.
  void NoteGap(std::string_view what, const absl::Status& why);
};

// In cores or bytes, over the pods of measured containers that have a request and a safe target.
// What is recommended is what they will request once an HPA has reacted.
struct Total {
  double requested = 0;
  double recommended = 0;
  double spare = 0;     // where targets are below requests
  double shortage = 0;  // where they are above
  bool known = false;
};

struct Totals {
  void Add(const Container& container);
  void Add(const Workload& workload);

  model::PerResource<Total> resources;
};

Totals TotalsOf(const Overview& overview);

// What the spare CPU and memory of a Container or Workload weigh together, in cores, for putting
// things in order. General-purpose nodes have 4 GiB for each core.
double SpareWeight(const auto& part) {
  Totals totals;
  totals.Add(part);
  const auto& [cpu, memory] = totals.resources;
  return cpu.spare + memory.spare / (4.0 * (1 << 30));
}

struct Entry {
  const Workload* workload;
  const Container* container;  // null for a VPA that has none
  Verdict verdict;
};

// Risks, the worst shortage for its size first; then savings, the biggest first; then the rest.
std::vector<Entry> Rank(const Overview& overview);

// The JSON of `snug status` and `snug explain`. docs/cli.md describes it.
std::string StatusJson(const Overview& overview);
// Of the overview's one workload.
std::string ExplanationJson(const Overview& overview);

}  // namespace vpa::overview
