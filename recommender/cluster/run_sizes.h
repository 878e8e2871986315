// Which size each OOM kill of one pod belongs to. No I/O.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "recommender/objects/pod_object.h"

namespace vpa::recommender {

// A status shows a kill beside the container's present size, which a resize in place may have
// changed since. Charging it to that size would answer the same kill again, without end. Where the
// run's size is in doubt the lower is taken, since one more kill corrects that.
class RunSizes {
 public:
  // Call with each update of the pod that shows a kill. Charges its kills to the sizes that their
  // runs had. `before` is the size at the update before, and null for the first.
  void Update(const model::PodSize* before, PodObject& pod);

 private:
  // Kills of one container that each came soon after its start.
  struct CrashLoop {
    std::string container;
    absl::Time first;
    absl::Time last;
    MemorySize first_size;
    model::Amount last_request;
  };

  void BoundCrashLoop(ReportedKill& report);

  std::vector<CrashLoop> loops_;
};

}  // namespace vpa::recommender
