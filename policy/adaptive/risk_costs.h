// What the risk knob and the update mode mean in numbers.
#pragma once

#include "policy/adaptive/level.h"
#include "policy/estimate.h"
#include "policy/settings.h"

namespace vpa::policy::adaptive {

// Prices are in levels of reservation for a day: 0.1 is worth a request that is 10% higher.
struct RiskCosts {
  float cpu_shortfall;   // for being short all day
  float memory_overrun;  // for a day with an overrun
  // Added to the winning memory margin, in its unit.
  float memory_padding;
  // A memory spike is covered at least this long, even if it is not expected back.
  int spike_hours;
  // How far ahead a request must hold, in hours.
  int look_ahead = 4;
  // Scales the price of resizing.
  float resize_cost_factor = 1;
};

inline RiskCosts RiskCostsFor(Risk risk, bool in_place) {
  constexpr RiskCosts kByRisk[] = {{12, 6, 0.6F, 24}, {5, 2, 0, 3}, {3, 1.5F, -0.15F, 2}};
  RiskCosts costs = kByRisk[static_cast<int>(risk)];
  if (in_place) {
    costs.look_ahead = 1;
    costs.resize_cost_factor = 0.1F;
  }
  return costs;
}

// The request that one resource's history calls for at this moment.
struct DesiredTarget {
  Level level = kNone;
  // The usage that it rests on, and why.
  Level usage = kNone;
  Basis basis = Basis::kNoData;

  // Goes up to `higher_usage` plus `margin`, if that is more.
  void Cover(Level higher_usage, Level margin, Basis why) {
    if (Known(higher_usage) && higher_usage + margin > level) {
      *this = {higher_usage + margin, higher_usage, why};
    }
  }
};

}  // namespace vpa::policy::adaptive
