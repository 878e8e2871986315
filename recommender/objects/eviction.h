// Reads the Events in which a kubelet reports that it evicted a pod.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/value.h"
#include "recommender/objects/pod_object.h"

namespace vpa::recommender {

// The views are into the Event's document.
struct Eviction {
  std::string_view ns;
  std::string_view pod;
  // Empty unless the event tells of a pod evicted for its memory use.
  std::vector<ReportedKill> kills;
};

absl::StatusOr<Eviction> ReadEviction(kube::Value event);

}  // namespace vpa::recommender
