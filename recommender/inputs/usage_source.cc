#include "recommender/inputs/usage_source.h"

#include "absl/log/log.h"

namespace vpa::recommender {

void UsageSource::WarnOfClock(const TrackedPod& pod, absl::Time time) {
  LOG_EVERY_N_SEC(WARNING, 60) << "Dropped a sample of pod " << pod.name() << " dated "
                               << absl::FormatTime(time, absl::UTCTimeZone())
                               << ", far in the future; check the clock of its node";
}

}  // namespace vpa::recommender
