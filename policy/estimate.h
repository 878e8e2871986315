// What a policy makes of one resource's history, before floors, rounding and caps.
#pragma once

#include "model/resource.h"

namespace vpa::policy {

struct Estimate {
  // The updater resizes a pod whose request lies outside the bounds.
  model::Amount lower = 0;
  model::Amount target = 0;
  model::Amount upper = 0;

  // How the target came about: `usage` is that percentile of the history, before the margin.
  double percentile = 0;
  model::Amount usage = 0;
  double margin = 0;
  // How much history there is; 1 is one confidence interval of steady samples.
  double confidence = 0;
};

}  // namespace vpa::policy
