// Reads a container's size, and the OOM kills that its status shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kube/pod.h"
#include "model/observation.h"
#include "model/size.h"

namespace vpa::recommender {

// 0 where there is none.
struct Resources {
  static Resources Read(kube::Value requirements);

  model::Usage requests = {};
  model::Usage limits = {};
};

struct MemorySize {
  // Where the container has no limit of its own, the pod's stands in.
  static MemorySize Of(const model::Size& own, model::Amount pod_limit) {
    const model::Amount limit = own.limit[model::kMemory];
    return {own.request[model::kMemory], limit > 0 ? limit : pod_limit};
  }

  model::Amount request = 0;
  model::Amount limit = 0;
};

struct ReportedKill {
  std::string container;
  model::OomKill kill;
  // How long the run that it ended had lasted, if that is known.
  std::optional<absl::Duration> ran_for;
};

// The size in force.
model::Size ReadSize(const kube::PodView::Container& container);

// Appends the container's kills, oldest first, as of its present size. `now` dates one that has no
// time of its own.
void ReadKills(const kube::PodView& pod, const kube::PodView::Container& container, absl::Time now,
               std::vector<ReportedKill>& kills);

}  // namespace vpa::recommender
