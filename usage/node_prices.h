// Reads nodes' prices from OpenCost's metrics.
#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "usage/prometheus_options.h"

namespace vpa::usage {

// By the hour, for each node's name: the mean of the last hour. Empty without OpenCost.
absl::StatusOr<absl::flat_hash_map<std::string, double>> FetchNodePrices(
    const PrometheusOptions& options);

}  // namespace vpa::usage
