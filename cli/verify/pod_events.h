// Reads from Prometheus what a trace lacks: restarts, and pods that stayed Pending.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "usage/prometheus_options.h"
#include "usage/prometheus_trace.h"
#include "verify/history.h"

namespace vpa::cli {

// For the namespace and the steps that FetchTraces reads with the same options. A query that is
// refused is a warning, and leaves its part empty. Fails if the server is down.
absl::StatusOr<verify::PodEvents> FetchPodEvents(const usage::PrometheusOptions& prometheus,
                                                 const usage::FetchOptions& options);

}  // namespace vpa::cli
