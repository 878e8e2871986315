// Reads what the recommender needs from Pod objects.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/value.h"
#include "model/history.h"

namespace vpa::recommender {

// What the replicas of one revision have in common.
struct PodTemplate {
  kube::Labels labels;
  // Those of spec.containers, then the native sidecars; no other init containers.
  std::vector<std::string> containers;
  size_t sidecars = 0;

  // All that upstream, and so the classic policy, follows.
  std::span<const std::string> WithoutSidecars() const {
    return std::span(containers).first(containers.size() - sidecars);
  }

  friend bool operator==(const PodTemplate&, const PodTemplate&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const PodTemplate& self) {
    return H::combine(std::move(hash), self.labels.packed(), self.containers);
  }
};

using MemoryRequests = absl::InlinedVector<model::Amount, 2>;

struct ReportedKill {
  std::string container;
  model::OomKill kill;
  // The container has run again since, perhaps with another request.
  bool in_last_state = false;
};

// The views are into the object's document.
struct PodObject {
  std::string_view ns;
  std::string_view name;
  PodTemplate pod_template;
  MemoryRequests requests;  // by container
  bool pending = false;
  bool finished = false;
  // The same for all revisions and runs of one controller; 0 for a pod without one.
  uint64_t family = 0;
  // Every OOM kill that the status shows, whether new or not; each container's oldest first.
  std::vector<ReportedKill> kills;
};

// `now` dates a kill that has no time of its own.
absl::StatusOr<PodObject> ReadPod(kube::Value object, absl::Time now);

// What the spec requests for one container or sidecar; 0 where it requests nothing.
model::Usage ReadRequests(kube::Value pod, std::string_view container);

}  // namespace vpa::recommender
