// Candidates that compete on what their past advice would have cost, after Google's Autopilot
// (Rzadca et al., EuroSys 2020). A candidate is one forecast with one margin on top.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

inline constexpr int kMargins = 16;
using PerMargin = std::array<float, kMargins>;

// The margins on offer, in a unit that the caller chooses, with steps that grow.
struct Margins {
  // An overrun is charged softly, so that near misses teach too: `softness` is the width of that
  // edge for what was watched, and `doubt` for what is assumed.
  Margins(float first, float step, float softness, float doubt);

  PerMargin values;
  float softness;
  float doubt;
  PerMargin soft_odds;
  PerMargin doubt_odds;
};

// What is assumed of a forecast besides its record.
struct Prior {
  struct Miss {
    float excess;  // of usage over the forecast
    float weight;
  };

  bool eligible = true;
  // Its mean over the coming day.
  Level level = kNone;
  // Added to its cost.
  float handicap = 0;
  std::span<const Miss> misses;
};

// Costs are in levels of reservation: 0.1 is worth as much as a request that is 10% higher.
struct Prices {
  float overrun;  // for overrunning all the time
  float change;   // for moving by one level a day
  // The prior weighs as much as this many days of record.
  float prior_days;
  float margin_unit = 1;
};

template <int kForecasts>
class Ensemble {
 public:
  // Replaces a forecast, and charges it for the change.
  void Advise(int forecast, Level level);
  // Charges all forecasts for what they have reserved.
  void Watch(float days);
  // Charges the margins that `excess`, in their unit, overran. A negative weight takes that back.
  void ChargeOverrun(const Margins& margins, int forecast, float excess, float weight);
  // Scales the whole record.
  void Forget(float kept);
  // Makes the cheapest candidate the winner. Some forecast must be eligible.
  void Choose(const Margins& margins, const std::array<Prior, kForecasts>& priors,
              const Prices& prices);

  Level forecast(int forecast) const { return levels_[forecast]; }
  int winner() const { return winner_; }
  float margin(const Margins& margins) const { return margins.values[margin_]; }
  // The share of overruns to expect with any margin over the winning forecast.
  float Risk(const Margins& margins, float margin) const;
  // The mean that a forecast has asked for, margin apart; its present level if it has no record.
  Level Mean(int forecast) const;
  // The length of the record, in days.
  float watched() const { return watched_; }

  void Transfer(StateIo& io);

 private:
  std::array<Level, kForecasts> levels_ = Filled(kNone);
  std::array<float, kForecasts> reserved_ = {};
  std::array<float, kForecasts> changes_ = {};
  std::array<float, kForecasts * kMargins> overruns_ = {};  // a column for each forecast
  PerMargin risks_ = {};
  float watched_ = 0;
  uint8_t winner_ = 0;
  uint8_t margin_ = 0;

  static constexpr std::array<Level, kForecasts> Filled(Level level) {
    std::array<Level, kForecasts> levels;
    levels.fill(level);
    return levels;
  }
};

}  // namespace vpa::policy::adaptive
