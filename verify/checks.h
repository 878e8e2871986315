// The checks of one applied change, and their thresholds, which docs/verify.md lists.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/subject.h"
#include "verify/history.h"
#include "verify/promise.h"

namespace vpa::verify {

// The gravest first. A check has one of the first five.
enum class Verdict : uint8_t {
  kRegressed,
  kAttention,  // trouble that undoing the change is not known to cure
  kEarly,
  kUnverified,  // something could not be seen
  kOk,
  kChanged,  // the template has neither the old values nor the new ones
  kNotApplied,
  kGone,
};
inline constexpr std::string_view kVerdictNames[] = {
    "regressed", "attention", "too_early", "unverified", "ok", "changed", "not_applied", "gone"};

// A workload's pods that have the new size and are Pending now.
struct PendingPods {
  int32_t stuck = 0;  // for kStuck or longer
  int32_t recent = 0;
};

struct Evidence {
  const Promise& promise;
  const plan::Subject& subject;
  const History& history;              // History{} if there is none
  std::optional<PendingPods> pending;  // empty if pods could not be listed
  bool saw_hpas = true;
};

struct Check {
  std::string_view name;
  Verdict verdict = Verdict::kUnverified;
  // Kills and restarts are per pod and day; throttling, Pending and the maximum are shares.
  std::optional<double> before;
  std::optional<double> after;
  std::string detail;  // what was found and the threshold, if there is anything to tell
};

// "oom_kills", "restarts", "throttling", "replicas", "hpa_at_max" and "pending", in that order.
// None is kOk on the strength of data that is missing.
std::vector<Check> RunChecks(const Evidence& evidence);

}  // namespace vpa::verify
