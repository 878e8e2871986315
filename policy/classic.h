// Upstream's policy: a percentile, a margin, and bounds that narrow as history grows.
#pragma once

#include "absl/time/time.h"
#include "model/resource.h"
#include "model/snapshot.h"
#include "policy/estimate.h"

namespace vpa::policy {

struct ClassicOptions {
  struct Resource {
    double lower_percentile = 0.5;
    double target_percentile = 0.9;
    double upper_percentile = 0.95;
    // This much history, at a sample a minute, is a confidence of 1.
    absl::Duration confidence_interval = absl::Hours(24);
  };

  model::PerResource<Resource> resources;
  double margin = 0.15;
};

Estimate EstimateClassic(const model::Aggregate& aggregate, model::Resource resource,
                         const ClassicOptions& options);

}  // namespace vpa::policy
