// What a saved plan promised, read from the output of `snug plan -o json`.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "model/resource.h"
#include "model/size.h"
#include "plan/change.h"
#include "plan/plan.h"

namespace vpa::verify {

// One workload's.
struct Promise {
  // What a container's pods get, with the defaults filled in.
  struct Sizes {
    // No limit counts as the highest, and no request as the lowest.
    bool Rises(plan::Part part, model::Resource resource) const;
    bool Falls(plan::Part part, model::Resource resource) const;
    // Whether a container has the new size: by the requests that change, since limits are less
    // often recorded, or else by the limits that do.
    bool IsAfter(const model::Size& size) const;
    bool CutsMemory() const {
      return Falls(plan::kRequests, model::kMemory) || Falls(plan::kLimits, model::kMemory);
    }

    plan::Resources before = plan::kNoResources;
    plan::Resources after = plan::kNoResources;
  };

  // Null if the plan does not have that container.
  const Sizes* Find(std::string_view container) const;
  // In any container.
  bool Rises(plan::Part part, model::Resource resource) const;
  bool Falls(plan::Part part, model::Resource resource) const;
  bool is_job() const { return kind == "Job" || kind == "CronJob"; }

  // Of the owner of the pods, which is in change.ns.
  std::string kind;
  std::string name;
  absl::Time time;  // of the plan
  plan::Change change;
  // The template's own, among them all that change.
  std::map<std::string, Sizes, std::less<>> containers;
  bool had_kills = false;
  double replicas = 0;
  double replicas_after = 0;
  // Of all its pods, in cores and bytes.
  model::PerResource<double> requested = {};
  model::PerResource<double> saving = {};
};

struct SavedPlan {
  absl::Time time;
  plan::Prices prices;
  std::vector<Promise> promises;  // only of the workloads that were to change, each once
};

// `text` is UTF-8, and may start with a byte order mark. Errors say how to get a good file.
absl::StatusOr<SavedPlan> ParsePlan(std::string_view text);

}  // namespace vpa::verify
