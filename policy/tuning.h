// Every constant that trades savings against overruns and resizes under the adaptive policy.
// `bench/tuner` searches them, and docs/adaptive.md shows what each rule buys. What is promised
// whatever the tuning is in engine/guards/.
#pragma once

#include <array>

namespace vpa::policy {

// Margins and distances are in levels, which are natural logarithms: 0.1 is about 10%.
struct Tuning {
  // --- CPU. The forecast minimizes its level plus `cpu_short_price` times the share of the time
  // that it would have been short in the last four days.

  float cpu_short_price = 5.9F;
  // It is never short for more of the time than this, however tall the bursts.
  float cpu_most_short = 0.15F;
  // Bursts that take this much of each half of the last two days come too often to be followed.
  float burst_share = 0.1F;
  // An hour weighs half after this many.
  float cpu_half_life = 54;
  // A near miss counts in part, over about this width. It sets the margin of flat usage.
  float cpu_softness = 0.011F;
  // Usage above the forecast is followed after this many minutes...
  float surge_minutes = 120;
  // ...or after 15, if it is this far above anything in the last four days.
  float surge_height = 0.6F;
  // Over a surge or a weekly peak.
  float cpu_peak_margin = 0.06F;
  // A request this far below either is resized at once.
  float cpu_urgent_gap = 0.18F;
  // CPU that came at this time in both of the last two weeks is expected, if it stood out this far.
  float cpu_weekly_height = 0.3F;
  // Usage that stays this far below its daily peak for the same half of every day is followed.
  float quiet_depth = 1;

  // --- Memory. The margin is `flat_margin`, plus up to `uneven_margin` as the four-day peak pulls
  // away from the median hour; half of that at a distance of `uneven_scale`.

  float flat_margin = 0.048F;
  float uneven_margin = 0.088F;
  float uneven_scale = 0.035F;
  // The margin is higher by this factor on the first day, and the excess halves each day.
  float young_factor = 2.8F;
  // The median hour gets the whole margin, and peaks this share of it.
  float peak_share = 0.72F;
  // Memory is resized at once when less than this share of a peak's margin is left.
  float urgent_share = 0.6F;
  // A peak of the last four days that has not recurred counts up to this far above the last day's.
  float old_peak_reach = 0.27F;
  // What stands out this far from the hours before it is a peak, and may recur.
  float peak_height = 0.1F;
  // For the rest of the hour, a new high is expected to go as far again, up to this much.
  float most_climb = 0.15F;

  // --- Both. Usage that stays this far below the hours before it has dropped for good: CPU after 8
  // to 19 hours, and memory after 36.

  float drop_height = 0.4F;

  // --- Resizing. Regret gathers at the distance between the targets and the forecasts, each day.

  // The regret at which a pod is restarted, and resized in place.
  float restart_price = 0.045F;
  float in_place_price = 0.0045F;
  // CPU that is too low gathers regret this many times as fast as what is too high.
  float cpu_short_weight = 5;
  // A smaller distance gathers none.
  float least_move = 0.045F;
  float regret_half_life_days = 2;

  // --- By Risk: low, balanced and high.

  std::array<float, 3> cpu_caution = {2.4F, 1, 0.6F};      // scales the price of being short
  std::array<float, 3> memory_caution = {1.7F, 1, 0.75F};  // scales the margin and the reach
};

}  // namespace vpa::policy
