// Finds the HPAs of a set of VPAs, and works out what they will make of the targets.
#pragma once

#include <map>

#include "absl/status/status.h"
#include "cli/kubectl.h"
#include "cli/start_ups.h"
#include "hpa/object.h"
#include "kube/pod.h"
#include "overview/overview.h"
#include "recommender/cluster/vpa.h"

namespace vpa::cli {

class HpaReview {
 public:
  // Whoever may not list HPAs gets a warning, and verdicts without them.
  absl::Status Read(Kubectl& kubectl);
  void AddPod(const kube::PodView& pod, const recommender::Vpa& vpa);

  // Gives the VPA's workload what its recommender knows of HPAs, to recompute the targets; or else
  // what there is, to review them.
  void TellAsPublished(recommender::Vpa& vpa) const;
  void Tell(recommender::Vpa& vpa) const;
  // Call once `workload` has its safe targets.
  void Show(const recommender::Vpa& vpa, overview::Workload& workload) const;

 private:
  // Null unless it depends on requests.
  const hpa::Object* Of(const recommender::Vpa& vpa) const;

  hpa::ByTarget hpas_;
  std::map<const recommender::Vpa*, StartUps> start_ups_;
};

}  // namespace vpa::cli
