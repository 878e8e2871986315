// OOM kills on their way into the model.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "recommender/cluster/cluster.h"
#include "recommender/objects/pod_object.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

// A kill waits here until there is a history to count it in, and that history's checkpoint has said
// whether it was counted already.
class KillQueue {
 public:
  // Past these, the oldest of a pod's kills goes, and new pods' kills are refused.
  static constexpr size_t kMaxKillsPerPod = 32;
  static constexpr size_t kMaxPods = 200'000;

  KillQueue(Cluster& cluster, Telemetry& telemetry) : cluster_(cluster), telemetry_(telemetry) {}

  void Push(std::string_view ns, std::string_view pod, std::vector<ReportedKill> kills);

  // Counts the kills that can be, and tells `counted` of each VPA affected. With `vpas_only`,
  // kills of pods that feed no VPA go on waiting.
  void Drain(absl::Time now, bool vpas_only, absl::FunctionRef<void(Vpa&)> counted);

  // Call once per loop: gives up on pods that do not turn up.
  void EndLoop();

 private:
  struct Waiting {
    std::vector<ReportedKill> kills;
    int loops_without_pod = 0;
  };

  bool Count(TrackedPod& pod, std::string_view ns, ReportedKill& report, absl::Time now);

  Cluster& cluster_;
  Telemetry& telemetry_;
  absl::flat_hash_map<std::pair<std::string, std::string>, Waiting> by_pod_;
};

}  // namespace vpa::recommender
