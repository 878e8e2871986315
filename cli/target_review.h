// Passes published targets through the guards, whichever recommender and policy gave them.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "cli/kubectl.h"
#include "cli/vpa_set.h"
#include "engine/pod.h"
#include "overview/overview.h"
#include "recommender/objects/pod_object.h"
#include "recommender/objects/quota.h"

namespace vpa::cli {

class TargetReview {
 public:
  // Gives the VPA's workload the pod, with the containers that have targets. Call it before the
  // checkpoints are read.
  void AddPod(const recommender::PodObject& pod, recommender::Vpa& vpa);
  // Whoever may not list quotas gets verdicts without them.
  absl::Status ReadQuotas(Kubectl& kubectl);

  // What is shown of a VPA, and the settings that its recommender has.
  struct Shown {
    overview::Workload* workload;
    engine::Settings settings;
  };
  // Fills in the safe targets.
  void Run(const VpaSet& vpas, absl::FunctionRef<Shown(const recommender::Vpa&)> find) const;

 private:
  struct Pod : engine::Pod {
    explicit Pod(std::string_view name) : engine::Pod(name) { containers = &own; }
    engine::Containers own;
  };

  std::deque<Pod> pods_;
  std::shared_ptr<const model::PodSize> last_size_;
  std::map<std::string, std::vector<recommender::Quota>, std::less<>> quotas_;  // by namespace
};

}  // namespace vpa::cli
