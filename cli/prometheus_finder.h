// Finds a cluster's own Prometheus, to reach it through the API server.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "cli/kubectl.h"
#include "cli/prometheus_flags.h"
#include "usage/prometheus_options.h"

namespace vpa::cli {

struct FoundPrometheus {
  std::string name;  // for people; it has no secret
  usage::PrometheusOptions options;
};

// The one that the flags name, or else the first Service that looks like one and has containers'
// usage. NotFound says what was tried.
absl::StatusOr<FoundPrometheus> FindPrometheus(Kubectl& kubectl, const PrometheusFlags& flags);

}  // namespace vpa::cli
