// Reads what the recommender needs from Pod objects.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/pod.h"
#include "kube/labels.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "kube/value.h"
#include "model/size.h"
#include "recommender/objects/container_status.h"

namespace vpa::recommender {

// What the replicas of one revision have in common.
struct PodTemplate {
  kube::Labels labels;
  engine::Containers containers;

  friend bool operator==(const PodTemplate&, const PodTemplate&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const PodTemplate& self) {
    return H::combine(std::move(hash), self.labels.packed(), self.containers.names);
  }
};

// The views are into the object's document.
struct PodObject {
  std::string_view ns;
  std::string_view name;
  PodTemplate pod_template;
  model::PodSize size;
  uint32_t created = 0;  // in seconds since 1970; the most if it is not known
  bool pending = false;
  bool finished = false;
  // A hash that is the same for all revisions and runs of one controller; 0 for a pod without one.
  uint64_t controller = 0;
  // Every OOM kill that the status shows of those containers, whether new or not; each container's
  // oldest first.
  std::vector<ReportedKill> kills;
};

// `now` dates a kill that has no time of its own.
absl::StatusOr<PodObject> ReadPod(const kube::PodView& view, absl::Time now);

}  // namespace vpa::recommender
