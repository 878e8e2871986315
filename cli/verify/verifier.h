// Gathers the evidence for a saved plan from the cluster and Prometheus. It only reads.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cli/kubectl.h"
#include "cli/prometheus_flags.h"
#include "verify/finding.h"
#include "verify/promise.h"

namespace vpa::cli {

struct VerifyRequest {
  PrometheusFlags prometheus;
  // If false, the history starts a week before the plan, but no more than 30 days ago.
  bool has_history_length = false;
  absl::Duration min_observed = absl::Hours(24);
};

struct Verification {
  verify::Report report;  // the gravest findings first
  // Not OK if there is a Prometheus, but some of its history could not be read.
  absl::Status history;
};

// `saved` must outlive the result.
absl::StatusOr<Verification> Verify(Kubectl& kubectl, const verify::SavedPlan& saved,
                                    const VerifyRequest& request);

}  // namespace vpa::cli
