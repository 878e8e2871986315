// How much CPU a container should ask for. Being short slows it down, so what counts is for how
// long.
#pragma once

#include <array>
#include <cstdint>

#include "policy/adaptive/ensemble.h"
#include "policy/adaptive/hours.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/risk_costs.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

class CpuModel {
 public:
  // Takes the usage of the last `minutes`, during which the request was `held`. Returns whether
  // that makes a surge, which should be followed at once.
  bool Add(Level usage, int minutes, Level held);
  void Advance(int hours);
  // Renews the forecasts and picks the winner. Due every hour, and when `hours()` was changed.
  void Plan(const RiskCosts& costs, bool revise_day);

  DesiredTarget Desired() const;
  // What a day with this request costs in reservation and expected shortfall.
  float Cost(Level request, const RiskCosts& costs) const;
  // A peak that is due, whatever the forecasts say; or kNone.
  Level WeeklyPeak() const;

  Hours& hours() { return hours_; }
  const Hours& hours() const { return hours_; }
  float watched() const { return ensemble_.watched(); }
  void Transfer(StateIo& io);

 private:
  enum Forecast : uint8_t { kRecent, kMedian, kHigh, kPeak, kProfile, kShifts, kForecasts };

  bool FollowSurge(Level usage, int minutes, Level held);
  Level Profile(int look_ahead) const;
  void Advise();

  Hours hours_;
  Ensemble<kForecasts> ensemble_;
  // This hour's, before any surge.
  std::array<Level, kForecasts> forecasts_ = {kNone, kNone, kNone, kNone, kNone, kNone};
  // This hour's highest slots, in falling order.
  std::array<Level, 3> highest_ = {kNone, kNone, kNone};
  int32_t slots_ = 0;
  Level previous_ = kNone;

  // The level of a surge that is being followed, or kNone.
  Level surge_ = kNone;
  // In minutes: how long usage has been over the request, the surge's age and its trailing lull.
  int32_t short_for_ = 0;
  int32_t surge_for_ = 0;
  int32_t lull_for_ = 0;
  // The length of recent bursts that were over before a resize could have helped.
  float patience_ = 0;
};

}  // namespace vpa::policy::adaptive
