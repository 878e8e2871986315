// Upstream's policy: a percentile, a margin, and bounds that narrow as history grows.
#pragma once

#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "model/resource.h"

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

// The names of flags and annotations. A percentile's has %s for the resource.
inline constexpr std::string_view kMarginName = "recommendation-margin-fraction";
inline constexpr struct PercentileName {
  std::string_view pattern;
  double ClassicOptions::Resource::* value;
  std::string_view of;
} kPercentileNames[] = {
    {"target-%s-percentile", &ClassicOptions::Resource::target_percentile, "target"},
    {"recommendation-lower-bound-%s-percentile", &ClassicOptions::Resource::lower_percentile,
     "lower bound"},
    {"recommendation-upper-bound-%s-percentile", &ClassicOptions::Resource::upper_percentile,
     "upper bound"},
};

inline std::string NameFor(model::Resource resource, std::string_view pattern) {
  return std::string(pattern).replace(pattern.find("%s"), 2, model::kResourceNames[resource]);
}

}  // namespace vpa::policy
