#include "recommender/telemetry/health.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace vpa::recommender {

void Health::StartMonitoring(SteadyTime now) {
  NoteLoop(/*succeeded=*/true, now);
  const std::lock_guard lock(mutex_);
  monitoring_ = true;
}

void Health::StopMonitoring() {
  const std::lock_guard lock(mutex_);
  monitoring_ = false;
}

void Health::NoteLoop(bool succeeded, SteadyTime now) {
  const std::lock_guard lock(mutex_);
  activity_ = std::max(activity_, now);
  if (succeeded) success_ = std::max(success_, now);
}

absl::Status Health::Check(SteadyTime now) const {
  const std::lock_guard lock(mutex_);
  const absl::Duration idle = absl::FromChrono(now - activity_);
  const absl::Duration failing = absl::FromChrono(now - success_);
  if (!monitoring_ || (idle <= limits_.max_inactivity && failing <= limits_.max_failing_time)) {
    return absl::OkStatus();
  }
  const auto text = [](absl::Duration age) {
    return absl::FormatDuration(absl::Trunc(age, absl::Milliseconds(1)));
  };
  return absl::UnavailableError(
      absl::StrFormat("last activity more than %s ago or last success more than %s ago", text(idle),
                      text(failing)));
}

}  // namespace vpa::recommender
